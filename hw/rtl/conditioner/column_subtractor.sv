// Subtracts each column's sky level from every row of a strip. The levels arrive once, with the strip's first row,
// and recirculate through a FIFO for its other rows.
module column_subtractor
  import conditioner_pkg::*;
#(
    parameter int WIDTH = 64,       // Pixels in a row of a tile
    parameter int HEIGHT = 32,      // Rows in a tile
    parameter int LANES = 4,        // Pixels in a beat: 1, 2 or 4
    parameter int LOOK_AHEAD = 32,  // Rows in a tile's first strip
    parameter int STRIP = 8         // Rows in each later strip
) (
    input  logic                                          clk,  // Clock, rising edge
    input  logic                                          rst,  // Synchronous reset, active high
    // Raw pixels in raster order: LANES a beat, 16 bits each, with the leftmost in the low bits.
    input  logic   [                     LANES-1:0][15:0] s_pixels_axis_tdata,
    input  logic                                          s_pixels_axis_tvalid,
    output logic                                          s_pixels_axis_tready,
    // One row of beats for each strip: a noise_t above LANES signed column levels, in eighths of a count.
    input  logic   [$bits(noise_t)+LANES*LEVEL_BITS-1:0]  s_sky_axis_tdata,
    input  logic                                          s_sky_axis_tvalid,
    output logic                                          s_sky_axis_tready,
    // Each pixel minus its column's level (signed, in eighths of a count), and the noise of its segment.
    output logic   [          LANES-1:0][EXCESS_BITS-1:0] m_excess,
    output noise_t                                        m_noise,
    output logic                                          m_axis_tvalid,
    input  logic                                          m_axis_tready
);
  typedef struct packed {
    noise_t noise;
    logic [LANES-1:0][LEVEL_BITS-1:0] levels;
  } sky_t;

  sky_t again, sky;
  logic [LANES-1:0][15:0] pixels;
  logic starts_strip, ends_strip, again_valid, valid, goes_round;

  wire advance = m_axis_tready;
  assign s_pixels_axis_tready = advance && (starts_strip ? s_sky_axis_tvalid : again_valid);
  assign s_sky_axis_tready = advance && starts_strip && s_pixels_axis_tvalid;
  wire take = s_pixels_axis_tvalid && s_pixels_axis_tready;

  raster_position #(.COLUMNS(WIDTH / LANES), .ROWS(HEIGHT), .FIRST_STRIP(LOOK_AHEAD), .STRIP(STRIP)) position (
      .clk, .rst, .step(take), .column(), .row(), .last_column(), .first_row(), .last_row(),
      .starts_strip, .ends_strip
  );
  stream_fifo #(.WIDTH($bits(sky_t)), .DEPTH(WIDTH / LANES)) round (
      .clk, .rst, .s_axis_tdata(sky), .s_axis_tvalid(goes_round), .s_axis_tready(),
      .m_axis_tdata(again), .m_axis_tvalid(again_valid),
      .m_axis_tready(advance && !starts_strip && s_pixels_axis_tvalid)
  );

  always_ff @(posedge clk) begin
    goes_round <= take && !ends_strip;
    if (advance) begin
      sky <= starts_strip ? s_sky_axis_tdata : again;
      pixels <= s_pixels_axis_tdata;
      valid <= take;
      for (int lane = 0; lane < LANES; lane++)
        m_excess[lane] <= EXCESS_BITS'({pixels[lane], 3'b000}) - EXCESS_BITS'($signed(sky.levels[lane]));
      m_noise <= sky.noise;
      m_axis_tvalid <= valid;
    end
    if (rst) {goes_round, valid, m_axis_tvalid} <= '0;
  end

`ifndef SYNTHESIS
  round_never_overflows: assert property (@(posedge clk) disable iff (rst) round.s_axis_tvalid |-> round.s_axis_tready);
`endif
endmodule
