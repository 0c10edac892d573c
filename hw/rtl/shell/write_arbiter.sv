// Shares the memory port's write channels between two writers, a burst at a time. A writer must offer a burst's
// address and data together, and offer nothing for a clock between bursts. Each port from the writers is a packed
// array, with writer 0 in the low bits.
module write_arbiter #(
    parameter int AXI_DATA_WIDTH = 64  // Bits in a memory beat: 64 or 128
) (
    input logic clk,  // Clock, rising edge
    input logic rst,  // Synchronous reset, active high

    // The writers' address channels: a burst's byte address and length.
    input  logic [1:0][              31:0] s_axi_awaddr,
    input  logic [1:0][               7:0] s_axi_awlen,
    input  logic [1:0]                     s_axi_awvalid,
    output logic [1:0]                     s_axi_awready,
    // The writers' data channels.
    input  logic [1:0][AXI_DATA_WIDTH-1:0] s_axi_wdata,
    input  logic [1:0]                     s_axi_wlast,
    input  logic [1:0]                     s_axi_wvalid,
    output logic [1:0]                     s_axi_wready,
    output logic [1:0]                     s_axi_bvalid,  // The response on the port is this writer's

    // AXI memory port, write address channel.
    output logic [              31:0] m_axi_awaddr,
    output logic [               7:0] m_axi_awlen,
    output logic                      m_axi_awvalid,
    input  logic                      m_axi_awready,
    // AXI memory port, write data channel.
    output logic [AXI_DATA_WIDTH-1:0] m_axi_wdata,
    output logic                      m_axi_wlast,
    output logic                      m_axi_wvalid,
    input  logic                      m_axi_wready,
    input  logic                      m_axi_bvalid   // A response is taken; they come in the order of the bursts
);
  // Each writer leaves at most 16 bursts unanswered.
  localparam int BURSTS = 32;

  logic owner;
  logic [BURSTS-1:0] owners;  // Of the unanswered bursts, the newest in bit 0
  logic [$clog2(BURSTS):0] oldest;  // The oldest one's bit, or -1
  wire sent = m_axi_awvalid && m_axi_awready;

  assign {m_axi_awaddr, m_axi_awlen, m_axi_awvalid} = {s_axi_awaddr[owner], s_axi_awlen[owner], s_axi_awvalid[owner]};
  assign {m_axi_wdata, m_axi_wlast, m_axi_wvalid} = {s_axi_wdata[owner], s_axi_wlast[owner], s_axi_wvalid[owner]};
  assign s_axi_awready = 2'(m_axi_awready) << owner;
  assign s_axi_wready = 2'(m_axi_wready) << owner;
  assign s_axi_bvalid = 2'(m_axi_bvalid) << owners[oldest[$clog2(BURSTS)-1:0]];

  always_ff @(posedge clk) begin
    if (!m_axi_awvalid && !m_axi_wvalid && s_axi_awvalid[!owner]) owner <= !owner;
    if (sent) owners <= {owners[BURSTS-2:0], owner};
    if (sent != m_axi_bvalid) oldest <= sent ? oldest + 1'b1 : oldest - 1'b1;
    if (rst) {owner, oldest} <= {1'b0, {$bits(oldest) {1'b1}}};
  end

`ifndef SYNTHESIS
  each_response_has_an_owner: assert property (@(posedge clk) disable iff (rst)
      m_axi_bvalid |-> !oldest[$clog2(BURSTS)]);
`endif
endmodule
