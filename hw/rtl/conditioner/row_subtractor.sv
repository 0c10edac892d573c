// Subtracts each row's sky level and converts what remains into codes. The level is capped by those of earlier
// rows, so that a trail along a row is not subtracted. Pixels outside the valid size become zero, which is the sky.
module row_subtractor
  import conditioner_pkg::*;
  import sieve_config_pkg::CODE_BITS;
  import sieve_config_pkg::GUARD_ROWS;
#(
    parameter int WIDTH = 64,          // Pixels in a row of a tile
    parameter int HEIGHT = 32,         // Rows in a tile
    parameter int LANES = 4,           // Pixels in a beat: 1, 2 or 4
    parameter int BAND_LIMIT_LOG2 = 2  // A row's level may rise by 2 ** this many spreads in GUARD_ROWS rows
) (
    input  logic                                     clk,           // Clock, rising edge
    input  logic                                     rst,           // Synchronous reset, active high
    input  logic        [           15:0]            valid_width,   // Pixels, from the left, that hold the frame
    input  logic        [           15:0]            valid_height,  // Rows, from the top, that hold the frame
    // Pixels minus their columns' levels, their segment's noise, and their row's level. Pixels and levels are
    // signed, in eighths of a count. `s_last_column` tells the source that the next beat ends a row.
    input  logic        [LANES-1:0][EXCESS_BITS-1:0] s_excess,
    input  noise_t                                   s_noise,
    input  logic signed [EXCESS_BITS-1:0]            s_level,
    input  logic                                     s_axis_tvalid,
    output logic                                     s_axis_tready,
    output logic                                     s_last_column,
    // Codes in raster order: LANES a beat, signed, with the leftmost in the low bits.
    output logic        [LANES-1:0][  CODE_BITS-1:0] m_axis_tdata,
    output logic                                     m_axis_tvalid,
    input  logic                                     m_axis_tready
);
  localparam int BEATS = WIDTH / LANES;
  localparam int LATENCY = 10;
  localparam int CAP_BITS = EXCESS_BITS + 2;

  logic [$clog2(BEATS+1)-1:0] column;
  logic [$clog2(HEIGHT+1)-1:0] row;
  wire advance = m_axis_tready;
  wire take = s_axis_tvalid && advance;
  assign s_axis_tready = advance;

  raster_position #(.COLUMNS(BEATS), .ROWS(HEIGHT)) position (
      .clk, .rst, .step(take), .column, .row, .last_column(s_last_column), .first_row(), .last_row(),
      .starts_strip(), .ends_strip()
  );

  // history[i] is the level i + 1 rows up. The next row's bound is worked out while this row passes.
  logic [GUARD_ROWS-2:0][EXCESS_BITS-1:0] history;
  logic signed [EXCESS_BITS-1:0] earlier, next_earlier;
  logic older_is_higher;

  always_ff @(posedge clk) begin
    older_is_higher <= $signed(history[GUARD_ROWS-2]) > $signed(history[GUARD_ROWS-3]);
    next_earlier <= older_is_higher ? history[GUARD_ROWS-2] : history[GUARD_ROWS-3];
    if (take && s_last_column) begin
      history <= {history[GUARD_ROWS-3:0], s_level};
      earlier <= next_earlier;
    end
  end

  // The digit that ends a name, or a vector's first index, is its pipeline stage.
  logic [LATENCY:1] valid;
  logic [7:1][7:0] log_spread;
  logic [3:1][LANES-1:0][EXCESS_BITS-1:0] excess;
  logic [4:2][LANES-1:0] blank;
  logic [LANES-1:0] right_of_frame1;
  logic signed [CAP_BITS-1:0] cap1;
  logic signed [EXCESS_BITS-1:0] level1, level2, level3, cap2;
  logic below_frame1, guarded1, capped2;

  always_ff @(posedge clk) begin
    if (advance) begin
      valid <= {valid[LATENCY-1:1], s_axis_tvalid};
      log_spread <= {log_spread[6:1], s_noise.log};
      excess <= {excess[2:1], s_excess};
      for (int lane = 0; lane < LANES; lane++) right_of_frame1[lane] <= 16'(LANES * column + lane) >= valid_width;
      below_frame1 <= 16'(row) >= valid_height;
      blank <= {blank[3:2], right_of_frame1 | {LANES{below_frame1}}};
      guarded1 <= 32'(row) >= GUARD_ROWS;
      cap1 <= CAP_BITS'(earlier) + $signed(CAP_BITS'(s_noise.spread) << BAND_LIMIT_LOG2);
      {level1, level2, cap2} <= {s_level, level1, cap1[EXCESS_BITS-1:0]};
      capped2 <= guarded1 && cap1 < CAP_BITS'(level1);
      level3 <= capped2 ? cap2 : level2;
    end
    if (rst) valid <= '0;
  end
  assign m_axis_tvalid = valid[LATENCY];

  for (genvar lane = 0; lane < LANES; lane++) begin : lanes
    logic signed [EXCESS_BITS:0] excess4;
    always_ff @(posedge clk)
      if (advance) excess4 <= (EXCESS_BITS + 1)'($signed(excess[3][lane])) - (EXCESS_BITS + 1)'(level3);
    compander compand (
        .clk, .enable(advance), .excess(excess4), .log_spread(log_spread[7]), .blank(blank[4][lane]),
        .code(m_axis_tdata[lane])
    );
  end
endmodule
