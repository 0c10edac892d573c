// This core has no network, and serves the tests of what surrounds it. Each beat in the valid area whose first
// pixel reaches the threshold becomes an event that holds the beat.
module sieve_core
  import sieve_config_pkg::*;
(
    input  logic                clk,
    input  logic                rst,
    input  logic [        15:0] threshold,
    input  logic [        15:0] streak_threshold,
    input  logic [        15:0] valid_width,
    input  logic [        15:0] valid_height,
    input  logic [LANES*16-1:0] s_pixels_axis_tdata,
    input  logic                s_pixels_axis_tvalid,
    output logic                s_pixels_axis_tready,
    input  logic [LANES*16-1:0] s_reference_axis_tdata,
    input  logic                s_reference_axis_tvalid,
    output logic                s_reference_axis_tready,
    output logic [LANES*16-1:0] m_reference_axis_tdata,
    output logic                m_reference_axis_tvalid,
    input  logic                m_reference_axis_tready,
    output logic [       127:0] m_streaks_axis_tdata,
    output logic                m_streaks_axis_tlast,
    output logic                m_streaks_axis_tvalid,
    input  logic                m_streaks_axis_tready,
    output logic [       127:0] m_events_axis_tdata,
    output logic                m_events_axis_tlast,
    output logic                m_events_axis_tvalid,
    input  logic                m_events_axis_tready
);
  logic [15:0] x, y;
  logic ending, bright, ready;

  assign {s_reference_axis_tready, m_reference_axis_tdata, m_reference_axis_tvalid} = '0;
  assign {m_streaks_axis_tdata, m_streaks_axis_tlast, m_streaks_axis_tvalid} = '0;
  assign ending = y == 16'(TILE_HEIGHT);
  assign bright = $signed(s_pixels_axis_tdata[15:0]) >= $signed(threshold) && x < valid_width && y < valid_height;
  assign s_pixels_axis_tready = ready && !ending;

  always_ff @(posedge clk) begin
    if (s_pixels_axis_tvalid && s_pixels_axis_tready)
      {y, x} <= x == 16'(TILE_WIDTH - LANES) ? {y + 1'b1, 16'h0} : {y, x + 16'(LANES)};
    if (rst || (ending && ready)) {y, x} <= '0;
  end

  stream_register #(
      .WIDTH(129)
  ) events (
      .clk,
      .rst,
      .s_axis_tdata ({ending, 96'(s_pixels_axis_tdata), y, x}),
      .s_axis_tvalid(ending || (s_pixels_axis_tvalid && bright)),
      .s_axis_tready(ready),
      .m_axis_tdata ({m_events_axis_tlast, m_events_axis_tdata}),
      .m_axis_tvalid(m_events_axis_tvalid),
      .m_axis_tready(m_events_axis_tready)
  );
endmodule
