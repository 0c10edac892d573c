// Holds each row back until its level is known, then gives its beats with that level beside them.
// The pixels are the low LANES * BITS bits of the data; the rest ride along.
module row_leveller #(
    parameter int WIDTH = 64,
    parameter int LANES = 4,
    parameter int BITS = 17,
    parameter int DATA_BITS = LANES * BITS,
    parameter int DROP = 0,
    parameter int MOST_SAMPLES = 32
) (
    input  logic                        clk,
    input  logic                        rst,
    input  logic        [DATA_BITS-1:0] s_axis_tdata,
    input  logic                        s_axis_tvalid,
    output logic                        s_axis_tready,
    output logic        [DATA_BITS-1:0] m_axis_tdata,
    output logic signed [BITS+2-DROP:0] m_level,
    output logic                        m_axis_tvalid,
    input  logic                        m_axis_tready,
    input  logic                        m_last_column  // the taker counts columns anyway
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
  // It cannot fill: `rows` holds parts of six rows at most.
  stream_fifo #(.WIDTH(BITS + 3 - DROP), .DEPTH(8)) levels (
      .clk, .rst, .s_axis_tdata(level), .s_axis_tvalid(level_valid), .s_axis_tready(),
      .m_axis_tdata(m_level), .m_axis_tvalid(m_level_valid), .m_axis_tready(m_axis_tready && row_valid && m_last_column)
  );
  assign m_axis_tvalid = row_valid && m_level_valid;
endmodule
