// Bridges the Arm core's AXI3 or AXI4 master port to 32-bit AXI4-Lite, one beat at a time. It reflects IDs and
// splits bursts. A beat wider than 32 bits or a wrapping burst touches no register and gets SLVERR; a 32-bit access
// to device memory makes neither.
module control_bridge #(
    parameter int ID_WIDTH   = 12,
    parameter int DATA_WIDTH = 32  // Bits in its beats: 32 or 128
) (
    input logic clk,  // Clock, rising edge
    input logic rst,  // Synchronous reset, active high

    // AXI from the Arm core, write address channel: the byte offset of a burst's first register.
    input  logic [    ID_WIDTH-1:0] s_axi_awid,
    input  logic [            11:0] s_axi_awaddr,
    input  logic [             2:0] s_axi_awsize,
    input  logic [             1:0] s_axi_awburst,
    input  logic                    s_axi_awvalid,
    output logic                    s_axi_awready,
    // AXI from the Arm core, write data channel: 32 bits, in the lane that the strobes mark.
    input  logic [  DATA_WIDTH-1:0] s_axi_wdata,
    input  logic [DATA_WIDTH/8-1:0] s_axi_wstrb,
    input  logic                    s_axi_wlast,
    input  logic                    s_axi_wvalid,
    output logic                    s_axi_wready,
    // AXI from the Arm core, write response channel: one for each burst, with its ID.
    output logic [    ID_WIDTH-1:0] s_axi_bid,
    output logic [             1:0] s_axi_bresp,
    output logic                    s_axi_bvalid,
    input  logic                    s_axi_bready,
    // AXI from the Arm core, read address channel: the byte offset of a burst's first register.
    input  logic [    ID_WIDTH-1:0] s_axi_arid,
    input  logic [            11:0] s_axi_araddr,
    input  logic [             7:0] s_axi_arlen,
    input  logic [             2:0] s_axi_arsize,
    input  logic [             1:0] s_axi_arburst,
    input  logic                    s_axi_arvalid,
    output logic                    s_axi_arready,
    // AXI from the Arm core, read data channel: the 32-bit value, repeated in every lane.
    output logic [    ID_WIDTH-1:0] s_axi_rid,
    output logic [  DATA_WIDTH-1:0] s_axi_rdata,
    output logic [             1:0] s_axi_rresp,
    output logic                    s_axi_rlast,
    output logic                    s_axi_rvalid,
    input  logic                    s_axi_rready,

    // AXI4-Lite, write address channel: a register's byte offset, a multiple of 4.
    output logic [11:0] m_axil_awaddr,
    output logic        m_axil_awvalid,
    input  logic        m_axil_awready,
    // AXI4-Lite, write data channel: its 32-bit value.
    output logic [31:0] m_axil_wdata,
    output logic [ 3:0] m_axil_wstrb,
    output logic        m_axil_wvalid,
    input  logic        m_axil_wready,
    // AXI4-Lite, write response channel: passed back to the Arm core.
    input  logic [ 1:0] m_axil_bresp,
    input  logic        m_axil_bvalid,
    output logic        m_axil_bready,
    // AXI4-Lite, read address channel: a register's byte offset, a multiple of 4.
    output logic [11:0] m_axil_araddr,
    output logic        m_axil_arvalid,
    input  logic        m_axil_arready,
    // AXI4-Lite, read data channel: its 32-bit value.
    input  logic [31:0] m_axil_rdata,
    input  logic [ 1:0] m_axil_rresp,
    input  logic        m_axil_rvalid,
    output logic        m_axil_rready
);
  localparam int LANES = DATA_WIDTH / 32;
  localparam logic [1:0] OKAY = 2'b00, SLVERR = 2'b10;
  localparam logic [1:0] INCR = 2'b01, WRAP = 2'b10;

  typedef struct packed {
    logic [11:0] address;
    logic [2:0]  size;
    logic [1:0]  kind;
  } burst_t;

  function automatic logic refused(logic [2:0] size, logic [1:0] kind);
    return size > 3'd2 || kind == WRAP;
  endfunction

  function automatic logic [11:0] next_address(burst_t burst);
    return burst.kind == INCR ? burst.address + (12'd1 << burst.size) : burst.address;
  endfunction

  // The Arm side does not share our reset, so a request that arrives during it is kept waiting.
  logic waking;
  always_ff @(posedge clk) waking <= rst;

  // Writes. The lane is found by its strobes, so this works whatever width the Arm side's port is set to.
  burst_t write;
  logic write_last, write_start;
  wire write_refused = refused(write.size, write.kind);
  wire write_done = write_start && write_refused || m_axil_bvalid && m_axil_bready;
  assign m_axil_awaddr = {write.address[11:2], 2'b00};
  assign m_axil_bready = 1'b1;

  always_ff @(posedge clk) begin
    if (s_axi_awready) begin
      write <= '{s_axi_awaddr, s_axi_awsize, s_axi_awburst};
      s_axi_bid <= s_axi_awid;
      s_axi_bresp <= OKAY;
    end
    if (s_axi_wready) begin
      write_last <= s_axi_wlast;
      for (int lane = LANES - 1; lane >= 0; lane--) begin
        if (lane == LANES - 1 || s_axi_wstrb[4*lane+:4] != '0) begin
          m_axil_wdata <= s_axi_wdata[32*lane+:32];
          m_axil_wstrb <= s_axi_wstrb[4*lane+:4];
        end
      end
    end
    if (write_done) begin
      write.address <= next_address(write);
      if (s_axi_bresp == OKAY) s_axi_bresp <= write_refused ? SLVERR : m_axil_bresp;
    end

    s_axi_awready <= s_axi_awready ? !s_axi_awvalid : s_axi_bvalid && s_axi_bready;
    s_axi_wready <= s_axi_wready ? !s_axi_wvalid : s_axi_awready && s_axi_awvalid || write_done && !write_last;
    write_start <= s_axi_wready && s_axi_wvalid;
    m_axil_awvalid <= m_axil_awvalid ? !m_axil_awready : write_start && !write_refused;
    m_axil_wvalid <= m_axil_wvalid ? !m_axil_wready : write_start && !write_refused;
    s_axi_bvalid <= s_axi_bvalid ? !s_axi_bready : write_done && write_last;
    if (rst) {s_axi_wready, write_start, m_axil_awvalid, m_axil_wvalid, s_axi_bvalid} <= '0;
    if (rst || waking) s_axi_awready <= !rst;
  end

  // Reads.
  burst_t read;
  logic [7:0] beats_left;
  logic [31:0] word;
  logic read_start;
  wire read_refused = refused(read.size, read.kind);
  wire read_done = read_start && read_refused || m_axil_rvalid && m_axil_rready;
  wire beat_taken = s_axi_rvalid && s_axi_rready;
  assign m_axil_araddr = {read.address[11:2], 2'b00};
  assign m_axil_rready = 1'b1;
  assign s_axi_rdata   = {LANES{word}};

  always_ff @(posedge clk) begin
    if (s_axi_arready) begin
      read <= '{s_axi_araddr, s_axi_arsize, s_axi_arburst};
      s_axi_rid <= s_axi_arid;
      beats_left <= s_axi_arlen;
    end
    if (read_done) begin
      read.address <= next_address(read);
      beats_left <= beats_left - 8'd1;
      word <= read_refused ? '0 : m_axil_rdata;
      s_axi_rresp <= read_refused ? SLVERR : m_axil_rresp;
      s_axi_rlast <= beats_left == '0;
    end

    s_axi_arready <= s_axi_arready ? !s_axi_arvalid : beat_taken && s_axi_rlast;
    read_start <= s_axi_arready && s_axi_arvalid || beat_taken && !s_axi_rlast;
    m_axil_arvalid <= m_axil_arvalid ? !m_axil_arready : read_start && !read_refused;
    s_axi_rvalid <= s_axi_rvalid ? !s_axi_rready : read_done;
    if (rst) {read_start, m_axil_arvalid, s_axi_rvalid} <= '0;
    if (rst || waking) s_axi_arready <= !rst;
  end
endmodule
