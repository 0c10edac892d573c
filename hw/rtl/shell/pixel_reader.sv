// Reads whole tiles from memory, in bursts that continue from one tile into the next.
//
// A burst is requested only when the FIFO has room for it, so RREADY is always high and a stalled core never holds
// up the memory port. Tiles start on 256-byte boundaries and a burst is at most 256 bytes, so none crosses a 4 KB
// boundary.
module pixel_reader #(
    parameter int TILE_PIXELS = 1024,  // Pixels in a tile
    parameter int LANES = 4,           // Pixels in a beat: 1, 2 or 4
    parameter int AXI_DATA_WIDTH = 64  // Bits in a memory beat: 64 or 128
) (
    input  logic clk,    // Clock, rising edge
    input  logic rst,    // Synchronous reset, active high
    input  logic stop,   // No more bursts may be requested
    output logic busy,   // Memory has yet to finish a burst
    output logic error,  // Pulses for each error response

    // The byte address of each tile's pixels, without its 8 low bits, which are zero.
    input  logic [31:8] s_address_axis_tdata,
    input  logic        s_address_axis_tvalid,
    output logic        s_address_axis_tready,

    // Raw pixels in raster order: LANES a beat, 16 bits each, with the leftmost in the low bits.
    output logic [LANES*16-1:0] m_pixels_axis_tdata,
    output logic                m_pixels_axis_tvalid,
    input  logic                m_pixels_axis_tready,

    // AXI memory port, read address channel: the byte address of a burst of up to 16 beats.
    output logic [              31:0] m_axi_araddr,
    output logic [               7:0] m_axi_arlen,
    output logic                      m_axi_arvalid,
    input  logic                      m_axi_arready,
    // AXI memory port, read data channel: 16-bit pixels, little-endian.
    input  logic [AXI_DATA_WIDTH-1:0] m_axi_rdata,
    input  logic [               1:0] m_axi_rresp,
    input  logic                      m_axi_rlast,
    input  logic                      m_axi_rvalid,
    output logic                      m_axi_rready
);
  localparam int BURST_BEATS = 16;
  localparam int BURST_BITS = $clog2(BURST_BEATS * AXI_DATA_WIDTH / 8);
  localparam int TILE_BEATS = TILE_PIXELS / (AXI_DATA_WIDTH / 16);
  localparam int TILE_BURSTS = (TILE_BEATS + BURST_BEATS - 1) / BURST_BEATS;
  localparam int LEFT_BITS = $clog2(TILE_BURSTS);
  // The FIFO covers the memory's latency, plus some DDR refreshes and other masters' turns.
  localparam int FIFO_BEATS = 512;
  localparam int RESERVED_BITS = $clog2(FIFO_BEATS + 1);
  localparam int UNANSWERED_BITS = RESERVED_BITS - 3;
  localparam int PARTS = AXI_DATA_WIDTH / (LANES * 16);
  localparam int PART_BITS = PARTS > 1 ? $clog2(PARTS) : 1;

  logic [31:BURST_BITS] burst;
  logic [LEFT_BITS-1:0] bursts_left;
  logic [3:0] length;
  logic [RESERVED_BITS-1:0] reserved;
  logic [UNANSWERED_BITS-1:0] unanswered;
  logic in_tile, tile_ends, has_room, may_request, request, requested, answered, released;

  assign may_request = has_room && !m_axi_arvalid && !stop;
  assign request = may_request && (in_tile || s_address_axis_tvalid);
  assign s_address_axis_tready = may_request && !in_tile;
  assign m_axi_araddr = {burst, BURST_BITS'(0)};
  assign m_axi_arlen = 8'(length);
  assign m_axi_rready = 1'b1;
  assign busy = unanswered != 0;

  // Requests are at least two clocks apart, which leaves time to register what decides the next.
  always_ff @(posedge clk) begin
    tile_ends <= in_tile && bursts_left == 1;
    if (request) begin
      burst <= in_tile ? burst + 1'b1 : (32 - BURST_BITS)'({s_address_axis_tdata, 8'h00} >> BURST_BITS);
      bursts_left <= in_tile ? bursts_left - 1'b1 : LEFT_BITS'(TILE_BURSTS - 1);
      length <= tile_ends ? 4'(TILE_BEATS - 1) : 4'(BURST_BEATS - 1);
      in_tile <= !tile_ends;
    end
    m_axi_arvalid <= request || (m_axi_arvalid && !m_axi_arready);
    requested <= request;
    unanswered <= unanswered + UNANSWERED_BITS'(request) - UNANSWERED_BITS'(answered);
    reserved <= reserved + (requested ? RESERVED_BITS'(length) + 1'b1 : '0) - RESERVED_BITS'(released);
    // There must be room for two bursts: the one to request, and one that `reserved` may not count yet.
    has_room <= reserved <= RESERVED_BITS'(FIFO_BEATS - 2 * BURST_BEATS);
    if (rst) begin
      {in_tile, m_axi_arvalid, requested} <= '0;
      unanswered <= '0;
      reserved <= '0;
    end
  end

  logic [AXI_DATA_WIDTH-1:0] arrived_data, beat_data;
  logic arrived_valid, unused_fifo_ready, beat_valid, beat_ready, part_ready;
  logic [PART_BITS-1:0] part;

  assign beat_ready = part_ready && part == PART_BITS'(PARTS - 1);

  always_ff @(posedge clk) begin
    arrived_data <= m_axi_rdata;
    arrived_valid <= m_axi_rvalid;
    answered <= m_axi_rvalid && m_axi_rlast;
    error <= m_axi_rvalid && m_axi_rresp != 2'b00;
    released <= beat_valid && beat_ready && !rst;
    if (beat_valid && part_ready) part <= beat_ready ? '0 : part + 1'b1;
    if (rst) part <= '0;
  end

  stream_fifo #(
      .WIDTH(AXI_DATA_WIDTH),
      .DEPTH(FIFO_BEATS)
  ) beats (
      .clk,
      .rst,
      .s_axis_tdata (arrived_data),
      .s_axis_tvalid(arrived_valid),
      .s_axis_tready(unused_fifo_ready),
      .m_axis_tdata (beat_data),
      .m_axis_tvalid(beat_valid),
      .m_axis_tready(beat_ready)
  );

  logic [LANES*16-1:0] part_data;
  assign part_data = PARTS > 1 ? beat_data[part*LANES*16+:LANES*16] : beat_data[LANES*16-1:0];

  stream_register #(
      .WIDTH(LANES * 16)
  ) parts (
      .clk,
      .rst,
      .s_axis_tdata (part_data),
      .s_axis_tvalid(beat_valid),
      .s_axis_tready(part_ready),
      .m_axis_tdata (m_pixels_axis_tdata),
      .m_axis_tvalid(m_pixels_axis_tvalid),
      .m_axis_tready(m_pixels_axis_tready)
  );

`ifndef SYNTHESIS
  requests_are_two_clocks_apart: assert property (@(posedge clk) disable iff (rst) request |-> !requested);
  beats_never_overflow: assert property (@(posedge clk) disable iff (rst) beats.s_axis_tvalid |-> beats.s_axis_tready);
`endif
endmodule
