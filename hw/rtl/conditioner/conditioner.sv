// Subtracts the sky from raw pixels and scales them by the local noise, which gives the network's input codes.
// Tiles may follow each other with no gap. Its Python reference is host/inference/reference/conditioner.py.
module conditioner
  import conditioner_pkg::*;
  import sieve_config_pkg::COARSE_SAMPLES;
  import sieve_config_pkg::CODE_BITS;
  import sieve_config_pkg::FINE_SAMPLES;
#(
    parameter int WIDTH = 64,          // Pixels in a row of a tile
    parameter int HEIGHT = 32,         // Rows in a tile
    parameter int LANES = 4,           // Pixels in a beat: 1, 2 or 4
    parameter int LOOK_AHEAD = 32,     // Rows in a tile's first strip
    parameter int STRIP = 8,           // Rows in each later strip
    parameter int SLOWNESS = 5,        // A tracker's last stage; later stages take shorter steps
    parameter int BAND_LIMIT_LOG2 = 2  // A row's level may rise by 2 ** this many spreads in GUARD_ROWS rows
) (
    input  logic                       clk,           // Clock, rising edge
    input  logic                       rst,           // Synchronous reset, active high
    input  logic [               15:0] valid_width,   // Pixels, from the left, that hold the frame
    input  logic [               15:0] valid_height,  // Rows, from the top, that hold the frame
    // Raw pixels in raster order: LANES a beat, 16 bits each, with the leftmost in the low bits.
    input  logic [       LANES*16-1:0] s_axis_tdata,
    input  logic                       s_axis_tvalid,
    output logic                       s_axis_tready,
    // Codes in raster order: LANES a beat, signed, with the leftmost in the low bits. Those outside the valid size
    // are zero.
    output logic [LANES*CODE_BITS-1:0] m_axis_tdata,
    output logic                       m_axis_tvalid,
    input  logic                       m_axis_tready
);
  localparam int BEATS = WIDTH / LANES;
  localparam int SKY_BITS = $bits(noise_t) + LANES * LEVEL_BITS;
  localparam int FLAT_BITS = $bits(noise_t) + LANES * EXCESS_BITS;

  // The trackers learn from rows whose coarse level has been subtracted.
  logic [LANES-1:0][16:0] signed_pixels, rough_data;
  logic [LANES-1:0][15:0] rough_pixels;
  logic [19:0] rough_level;
  logic rough_valid, rough_last_column, tracker_ready, strip_ready;

  for (genvar lane = 0; lane < LANES; lane++) begin : lanes
    assign signed_pixels[lane] = {1'b0, s_axis_tdata[lane*16+:16]};
    assign rough_pixels[lane] = rough_data[lane][15:0];
  end

  row_leveller #(.WIDTH(WIDTH), .LANES(LANES), .BITS(17), .DROP(0), .MOST_SAMPLES(COARSE_SAMPLES)) rough_rows (
      .clk, .rst, .s_axis_tdata(signed_pixels), .s_axis_tvalid, .s_axis_tready,
      .m_axis_tdata(rough_data), .m_level(rough_level), .m_axis_tvalid(rough_valid),
      .m_axis_tready(tracker_ready && strip_ready), .m_last_column(rough_last_column)
  );

  logic [LANES-1:0][LEVEL_BITS-1:0] tracked_levels;
  noise_t tracked_noise;
  logic tracked_valid, tracked_ready;

  column_tracker #(
      .WIDTH(WIDTH), .HEIGHT(HEIGHT), .LANES(LANES), .LOOK_AHEAD(LOOK_AHEAD), .STRIP(STRIP), .SLOWNESS(SLOWNESS)
  ) tracker (
      .clk, .rst,
      .s_axis_tdata(rough_pixels), .s_row_level(rough_level[18:0]), .s_axis_tvalid(rough_valid && strip_ready),
      .s_axis_tready(tracker_ready), .s_last_column(rough_last_column),
      .m_levels(tracked_levels), .m_noise(tracked_noise), .m_axis_tvalid(tracked_valid), .m_axis_tready(tracked_ready)
  );

  // The raw pixels wait until the trackers have seen the last row of their strip.
  logic [LANES*16-1:0] held_data;
  logic [SKY_BITS-1:0] sky_data;
  logic held_valid, held_ready, sky_valid, sky_ready;

  stream_fifo #(.WIDTH(LANES * 16), .DEPTH(LOOK_AHEAD * BEATS)) strip (
      .clk, .rst,
      .s_axis_tdata(rough_pixels), .s_axis_tvalid(rough_valid && tracker_ready), .s_axis_tready(strip_ready),
      .m_axis_tdata(held_data), .m_axis_tvalid(held_valid), .m_axis_tready(held_ready)
  );
  stream_fifo #(.WIDTH(SKY_BITS), .DEPTH((LOOK_AHEAD + STRIP - 1) / STRIP * BEATS)) skies (
      .clk, .rst,
      .s_axis_tdata({tracked_noise, tracked_levels}), .s_axis_tvalid(tracked_valid), .s_axis_tready(tracked_ready),
      .m_axis_tdata(sky_data), .m_axis_tvalid(sky_valid), .m_axis_tready(sky_ready)
  );

  // Once the columns' levels have been subtracted, a row's level can be measured precisely.
  logic [LANES*EXCESS_BITS-1:0] flat_excess, fine_excess;
  noise_t flat_noise, fine_noise;
  logic [EXCESS_BITS-1:0] fine_level;
  logic flat_valid, flat_ready, fine_valid, fine_ready, fine_last_column;

  column_subtractor #(
      .WIDTH(WIDTH), .HEIGHT(HEIGHT), .LANES(LANES), .LOOK_AHEAD(LOOK_AHEAD), .STRIP(STRIP)
  ) columns (
      .clk, .rst, .s_pixels_axis_tdata(held_data), .s_pixels_axis_tvalid(held_valid), .s_pixels_axis_tready(held_ready),
      .s_sky_axis_tdata(sky_data), .s_sky_axis_tvalid(sky_valid), .s_sky_axis_tready(sky_ready),
      .m_excess(flat_excess), .m_noise(flat_noise), .m_axis_tvalid(flat_valid), .m_axis_tready(flat_ready)
  );
  row_leveller #(
      .WIDTH(WIDTH), .LANES(LANES), .BITS(EXCESS_BITS), .DATA_BITS(FLAT_BITS), .DROP(3), .MOST_SAMPLES(FINE_SAMPLES)
  ) fine_rows (
      .clk, .rst, .s_axis_tdata({flat_noise, flat_excess}), .s_axis_tvalid(flat_valid), .s_axis_tready(flat_ready),
      .m_axis_tdata({fine_noise, fine_excess}), .m_level(fine_level), .m_axis_tvalid(fine_valid),
      .m_axis_tready(fine_ready), .m_last_column(fine_last_column)
  );
  row_subtractor #(.WIDTH(WIDTH), .HEIGHT(HEIGHT), .LANES(LANES), .BAND_LIMIT_LOG2(BAND_LIMIT_LOG2)) rows (
      .clk, .rst, .valid_width, .valid_height,
      .s_excess(fine_excess), .s_noise(fine_noise), .s_level(fine_level), .s_axis_tvalid(fine_valid),
      .s_axis_tready(fine_ready), .s_last_column(fine_last_column), .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );

`ifndef SYNTHESIS
  initial assert (LANES inside {1, 2, 4});
`endif
endmodule
