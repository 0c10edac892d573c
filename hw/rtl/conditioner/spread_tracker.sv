// Computes a segment's next state from counts of its pixels in one row. The inputs must hold for eight clocks from
// `start`, which is the least time that a segment takes.
module spread_tracker
  import conditioner_pkg::*;
  import sieve_config_pkg::EXP_TABLE;
  import sieve_config_pkg::MAX_LOG_SPREAD;
#(
    parameter int SLOWNESS = 5  // A tracker's last stage; later stages take shorter steps
) (
    input  logic                       clk,            // Clock, rising edge
    input  logic                       rst,            // Synchronous reset, active high
    input  logic                       start,          // Pulses when the inputs are new
    input  logic     [            5:0] near,           // Pixels at most 3 spreads above their column's level
    input  logic     [            5:0] inside_spread,  // Pixels within one spread of that level
    input  logic     [            5:0] low,            // Pixels below that level
    input  logic     [OCTAVE_BITS+3:0] log_spread,     // The present log_spread, as in segment_t
    input  logic     [SPREAD_BITS-1:0] spread,         // The present spread, in eighths of a count
    input  logic     [            8:0] age,            // The present age, in rows
    input  logic     [            2:0] stage,          // The present stage, as in segment_t
    output segment_t                   next,           // The next state
    output logic                       done            // Pulses 7 clocks after `start`, with `next`
);
  localparam int LOG_BITS = OCTAVE_BITS + 4;

  logic [5:0] progress;
  logic signed [8:0] imbalance;
  logic signed [LOG_BITS+1:0] change, moved;
  logic [4:0] mantissa;
  logic signed [6:0] balance;
  logic [1:0] lean;
  logic [SPREAD_BITS+1:0] drift_size;
  wire [6:0] majority = balance < 0 ? -balance : balance;

  // Each result settles one clock after the values that it reads.
  always_ff @(posedge clk) begin
    imbalance <= near == 0 ? 9'sd64 : 9'({near, 2'b00}) + 9'(near) - {inside_spread, 3'b000};
    change <= (LOG_BITS + 2)'(imbalance) <<< (stage < 4 ? 3'd4 - stage : 3'd0);
    moved <= $signed({2'b00, log_spread}) + change;
    next.log_spread <= moved < 0 ? '0 : LOG_BITS'(32'(moved) >= MAX_LOG_SPREAD ? MAX_LOG_SPREAD : 32'(moved));
    mantissa <= EXP_TABLE[next.log_spread[OCTAVE_BITS-1-:4]];
    next.spread <= SPREAD_BITS'((20'(mantissa) << next.log_spread[OCTAVE_BITS+:4]) >> 2);
    next.reach <= {next.spread, 1'b0} + (SPREAD_BITS + 1)'(next.spread);
    next.step <= {next.spread, 3'b000} >> (next.stage == 0 ? 3'd0 : next.stage - 3'd1);

    balance <= 7'(near) - {low, 1'b0};
    lean <= majority >= 24 ? 2'd3 : majority[4:3];
    drift_size <= lean == 0 ? '0 : {1'b0, spread, 1'b0} >> (2'd3 - lean);
    next.drift <= (drift_size ^ {(SPREAD_BITS + 2) {balance < 0}}) + (SPREAD_BITS + 2)'(balance < 0);

    next.age <= age + 9'(inside_spread >= 8 && inside_spread <= 30 && 32'(stage) < SLOWNESS);
    next.stage <= stage + 3'(next.age[4'(stage)+4'd2]);

    {done, progress} <= {progress, start};
    if (rst) {done, progress} <= '0;
  end

`ifndef SYNTHESIS
  inputs_hold_for_eight_clocks: assert property (@(posedge clk) disable iff (rst)
      {done, progress} != 0 |-> !start && $stable({near, inside_spread, low, log_spread, spread, age, stage}));
`endif
endmodule
