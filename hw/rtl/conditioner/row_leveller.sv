// Delays each row until its sky level has been measured, then emits the row's beats together with that level.
module row_leveller #(
    parameter int WIDTH = 64,                // Pixels in a row of a tile
    parameter int LANES = 4,                 // Pixels in a beat: 1, 2 or 4
    parameter int BITS = 17,                 // Bits in a pixel, which is signed
    parameter int DATA_BITS = LANES * BITS,  // Bits in a beat
    parameter int DROP = 0,                  // Low bits dropped from each sum of eight pixels
    parameter int MOST_SAMPLES = 32          // The most groups of eight pixels that are sampled in a row
) (
    input  logic                        clk,  // Clock, rising edge
    input  logic                        rst,  // Synchronous reset, active high
    // Rows in raster order. The pixels are the low LANES * BITS bits, and the other bits pass through unchanged.
    input  logic        [DATA_BITS-1:0] s_axis_tdata,
    input  logic                        s_axis_tvalid,
    output logic                        s_axis_tready,
    // The same beats, with their row's level as row_meter gives it. The receiver, which counts columns anyway, sets
    // `m_last_column` when the next beat ends a row.
    output logic        [DATA_BITS-1:0] m_axis_tdata,
    output logic signed [BITS+2-DROP:0] m_level,
    output logic                        m_axis_tvalid,
    input  logic                        m_axis_tready,
    input  logic                        m_last_column
);
  localparam int METER_LATENCY = 16;

  logic signed [BITS+2-DROP:0] level;
  logic level_valid, row_valid, m_level_valid;

  row_meter #(.WIDTH(WIDTH), .LANES(LANES), .BITS(BITS), .DROP(DROP), .MOST_SAMPLES(MOST_SAMPLES)) meter (
      .clk, .rst, .pixels(s_axis_tdata[LANES*BITS-1:0]), .pixels_valid(s_axis_tvalid && s_axis_tready), .level,
      .level_valid
  );
  stream_fifo #(.WIDTH(DATA_BITS), .DEPTH(WIDTH / LANES + METER_LATENCY)) rows (
      .clk, .rst, .s_axis_tdata, .s_axis_tvalid, .s_axis_tready,
      .m_axis_tdata, .m_axis_tvalid(row_valid), .m_axis_tready(m_axis_tready && m_level_valid)
  );
  // This FIFO cannot overflow, because `rows` holds parts of at most six rows.
  stream_fifo #(.WIDTH(BITS + 3 - DROP), .DEPTH(8)) levels (
      .clk, .rst, .s_axis_tdata(level), .s_axis_tvalid(level_valid), .s_axis_tready(),
      .m_axis_tdata(m_level), .m_axis_tvalid(m_level_valid), .m_axis_tready(m_axis_tready && row_valid && m_last_column)
  );
  assign m_axis_tvalid = row_valid && m_level_valid;

`ifndef SYNTHESIS
  levels_never_overflow: assert property (@(posedge clk) disable iff (rst)
      levels.s_axis_tvalid |-> levels.s_axis_tready);
`endif
endmodule
