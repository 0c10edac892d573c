// Converts one pixel's distance from the sky into its code. It divides by the noise by subtracting logarithms. The
// code appears six enabled clocks after `excess`.
module compander
  import conditioner_pkg::*;
  import sieve_config_pkg::CODE_BITS;
  import sieve_config_pkg::CODE_TABLE;
  import sieve_config_pkg::LOG_TABLE;
(
    input  logic                        clk,         // Clock, rising edge
    input  logic                        enable,      // The pipeline advances in this clock
    input  logic signed [EXCESS_BITS:0] excess,      // The pixel minus the sky, in eighths of a count
    input  logic        [          7:0] log_spread,  // The noise, as in noise_t; due 3 clocks after `excess`
    input  logic                        blank,       // Makes the code zero; due with `excess`
    output logic signed [CODE_BITS-1:0] code         // The distance in units of the noise, companded
);
  // The digit that ends a name is its pipeline stage.
  logic [EXCESS_BITS-1:0] size1, size2;
  logic [4:0] octave2, octave3;
  logic [3:0] fraction3;
  logic signed [9:0] log_ratio4;
  logic [CODE_BITS-2:0] size5;
  logic [5:1] negative;
  logic [4:1] nothing;

  wire [EXCESS_BITS+3:0] padded = {size2, 4'b0000};
  wire [6:0] entry = log_ratio4 < 0 ? '0 : log_ratio4[8] ? '1 : log_ratio4[7:1];

  always_ff @(posedge clk)
    if (enable) begin
      size1 <= (excess[EXCESS_BITS-1:0] ^ {EXCESS_BITS{excess < 0}}) + EXCESS_BITS'(excess < 0);
      negative <= {negative[4:1], excess < 0};
      nothing <= {nothing[3:2], nothing[1] || size1 == 0, blank};
      size2 <= size1;
      octave2 <= '0;
      for (int i = 1; i < EXCESS_BITS; i++) if (size1[i]) octave2 <= 5'(i);
      fraction3 <= padded[octave2+:4];
      octave3 <= octave2 + 5'd2;
      log_ratio4 <= {1'b0, octave3, LOG_TABLE[fraction3]} - 10'(log_spread);
      size5 <= nothing[4] ? '0 : CODE_TABLE[entry];
      code <= negative[5] ? -CODE_BITS'(size5) : CODE_BITS'(size5);
    end
endmodule
