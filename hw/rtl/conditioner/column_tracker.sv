// Tracks each column's sky level and each segment's noise down a tile, and emits them during the last row of each
// strip. Its state recirculates through FIFOs, so a row that is shorter than the pipeline causes stalls but no
// errors.
module column_tracker
  import conditioner_pkg::*;
  import sieve_config_pkg::FIRST_LOG_SPREAD;
  import sieve_config_pkg::SEGMENT;
#(
    parameter int WIDTH = 64,       // Pixels in a row of a tile
    parameter int HEIGHT = 32,      // Rows in a tile
    parameter int LANES = 4,        // Pixels in a beat: 1, 2 or 4
    parameter int LOOK_AHEAD = 32,  // Rows in a tile's first strip
    parameter int STRIP = 8,        // Rows in each later strip
    parameter int SLOWNESS = 5      // A tracker's last stage; later stages take shorter steps
) (
    input  logic                               clk,  // Clock, rising edge
    input  logic                               rst,  // Synchronous reset, active high
    // Raw pixels in raster order: LANES a beat, 16 bits each, with the leftmost in the low bits. `s_row_level` is
    // their row's coarse level, in eighths of a count. `s_last_column` tells the source that the next beat ends a
    // row.
    input  logic   [LANES-1:0][          15:0] s_axis_tdata,
    input  logic   [     18:0]                 s_row_level,
    input  logic                               s_axis_tvalid,
    output logic                               s_axis_tready,
    output logic                               s_last_column,
    // One row of beats for each strip: signed column levels, in eighths of a count, and their segment's noise.
    output logic   [LANES-1:0][LEVEL_BITS-1:0] m_levels,
    output noise_t                             m_noise,
    output logic                               m_axis_tvalid,
    input  logic                               m_axis_tready
);
  localparam int BEATS = WIDTH / LANES;
  localparam int STATE_BITS = LEVEL_BITS + LEVEL_FRACTION;
  localparam int MOVE_BITS = SPREAD_BITS + 4;
  localparam int FIRST_SPREAD = 4 << (FIRST_LOG_SPREAD >> OCTAVE_BITS);
  localparam segment_t FIRST_SEGMENT = '{
      log_spread: (OCTAVE_BITS + 4)'(FIRST_LOG_SPREAD), age: '0, drift: '0, stage: '0,
      spread: SPREAD_BITS'(FIRST_SPREAD), reach: (SPREAD_BITS + 1)'(3 * FIRST_SPREAD),
      step: (SPREAD_BITS + 3)'(FIRST_SPREAD << 3)
  };

  typedef struct packed {
    logic valid;
    logic ends_segment;
    logic ends_strip;
    logic last_row;
  } beat_t;

  logic [$clog2(BEATS+1)-1:0] column;
  logic first_row, last_row, ends_strip, levels_valid, segment_valid, next_segment_valid;
  logic [LANES-1:0][STATE_BITS-1:0] stored_levels;
  segment_t stored_segment, next_segment;

  wire advance = m_axis_tready;
  wire ends_segment = &column[$clog2(SEGMENT/LANES)-1:0];
  assign s_axis_tready = advance && (first_row || (levels_valid && segment_valid));
  wire take = s_axis_tvalid && s_axis_tready;

  raster_position #(.COLUMNS(BEATS), .ROWS(HEIGHT), .FIRST_STRIP(LOOK_AHEAD), .STRIP(STRIP)) position (
      .clk, .rst, .step(take), .column, .row(), .last_column(s_last_column), .first_row, .last_row,
      .starts_strip(), .ends_strip
  );

  // The digit that ends a name is its pipeline stage.
  beat_t beat1, beat2, beat3, beat4;
  segment_t segment1, segment2, segment3, segment4;
  logic [LANES-1:0][STATE_BITS-1:0] level1, level2, level3, level4;
  logic [LANES-1:0][19:0] value1;
  logic [LANES-1:0][EXCESS_BITS-1:0] error2;
  logic [LANES-1:0] is_sky3, is_low3, under_top3, over_bottom3;
  logic signed [MOVE_BITS-1:0] up3, down3;
  logic [2:0] near4, inside4, low4;

  always_ff @(posedge clk) begin
    if (advance) begin
      {beat1, beat2, beat3, beat4} <= {take, ends_segment, ends_strip, last_row, beat1, beat2, beat3};
      segment1 <= first_row ? FIRST_SEGMENT : stored_segment;
      {segment2, segment3, segment4} <= {segment1, segment2, segment3};
      level1 <= first_row ? '0 : stored_levels;
      {level2, level3} <= {level1, level2};
      up3 <= MOVE_BITS'(segment2.drift) + $signed(MOVE_BITS'(segment2.step));
      down3 <= MOVE_BITS'(segment2.drift) - $signed(MOVE_BITS'(segment2.step));
      low4 <= 3'($countones(is_low3));
      near4 <= 3'($countones(is_sky3));
      inside4 <= 3'($countones(under_top3 & over_bottom3));
    end
    if (rst) {beat1.valid, beat2.valid, beat3.valid, beat4.valid} <= '0;
  end

  for (genvar lane = 0; lane < LANES; lane++) begin : lanes
    wire signed [EXCESS_BITS-1:0] error = error2[lane];
    wire signed [EXCESS_BITS-1:0] lifted = error + EXCESS_BITS'(segment2.spread);
    wire signed [MOVE_BITS-1:0] move = is_low3[lane] ? down3 : is_sky3[lane] ? up3 : MOVE_BITS'(segment3.drift);

    always_ff @(posedge clk)
      if (advance) begin
        value1[lane] <= 20'({s_axis_tdata[lane], 3'b000}) - 20'(s_row_level);
        error2[lane] <= EXCESS_BITS'($signed(value1[lane]))
            - EXCESS_BITS'($signed(level1[lane][STATE_BITS-1:LEVEL_FRACTION]));
        is_sky3[lane] <= error <= $signed(EXCESS_BITS'(segment2.reach));
        under_top3[lane] <= error <= $signed(EXCESS_BITS'(segment2.spread));
        over_bottom3[lane] <= lifted >= 0;
        is_low3[lane] <= error < 0;
        level4[lane] <= level3[lane] + STATE_BITS'(move);
      end
    assign m_levels[lane] = level4[lane][STATE_BITS-1:LEVEL_FRACTION];
  end

  wire leaves = advance && beat4.valid;
  assign m_axis_tvalid = beat4.valid && beat4.ends_strip;
  assign m_noise = '{log: segment4.log_spread[OCTAVE_BITS+3-:8], spread: segment4.spread};

  logic [5:0] near_so_far, inside_so_far, low_so_far, near, inside_spread, low;
  segment_t ended;
  logic has_ended;

  always_ff @(posedge clk) begin
    if (leaves) begin
      near_so_far <= beat4.ends_segment ? '0 : near_so_far + 6'(near4);
      low_so_far <= beat4.ends_segment ? '0 : low_so_far + 6'(low4);
      inside_so_far <= beat4.ends_segment ? '0 : inside_so_far + 6'(inside4);
    end
    if (leaves && beat4.ends_segment) begin
      near <= near_so_far + 6'(near4);
      inside_spread <= inside_so_far + 6'(inside4);
      low <= low_so_far + 6'(low4);
      ended <= segment4;
    end
    has_ended <= leaves && beat4.ends_segment && !beat4.last_row;
    if (rst) {near_so_far, inside_so_far, low_so_far, has_ended} <= '0;
  end

  spread_tracker #(.SLOWNESS(SLOWNESS)) spreads (
      .clk, .rst, .start(has_ended), .near, .inside_spread, .low, .log_spread(ended.log_spread),
      .spread(ended.spread), .age(ended.age), .stage(ended.stage), .next(next_segment), .done(next_segment_valid)
  );

  // Each FIFO holds one row's state, so neither can overflow.
  stream_fifo #(.WIDTH(LANES * STATE_BITS), .DEPTH(BEATS)) levels (
      .clk, .rst, .s_axis_tdata(level4), .s_axis_tvalid(leaves && !beat4.last_row), .s_axis_tready(),
      .m_axis_tdata(stored_levels), .m_axis_tvalid(levels_valid), .m_axis_tready(take && !first_row)
  );
  stream_fifo #(.WIDTH($bits(segment_t)), .DEPTH(WIDTH / SEGMENT)) segments (
      .clk, .rst, .s_axis_tdata(next_segment), .s_axis_tvalid(next_segment_valid), .s_axis_tready(),
      .m_axis_tdata(stored_segment), .m_axis_tvalid(segment_valid), .m_axis_tready(take && !first_row && ends_segment)
  );

`ifndef SYNTHESIS
  levels_never_overflow: assert property (@(posedge clk) disable iff (rst)
      levels.s_axis_tvalid |-> levels.s_axis_tready);
  segments_never_overflow: assert property (@(posedge clk) disable iff (rst)
      segments.s_axis_tvalid |-> segments.s_axis_tready);
`endif
endmodule
