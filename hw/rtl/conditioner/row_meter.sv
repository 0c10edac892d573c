// Measures a row's sky level as the 3/8 quantile of the sums of groups of eight pixels. It only observes the
// stream, and gives each level a few clocks after the row's last sample.
module row_meter #(
    parameter int WIDTH = 64,        // Pixels in a row of a tile
    parameter int LANES = 4,         // Pixels in a beat: 1, 2 or 4
    parameter int BITS = 17,         // Bits in a pixel, which is signed
    parameter int DROP = 0,          // Low bits dropped from each sum of eight pixels
    parameter int MOST_SAMPLES = 32  // The most groups of eight pixels that are sampled in a row
) (
    input  logic                         clk,           // Clock, rising edge
    input  logic                         rst,           // Synchronous reset, active high
    input  logic        [LANES*BITS-1:0] pixels,        // A beat, with its leftmost pixel in the low bits
    input  logic                         pixels_valid,  // That beat passes in this clock
    output logic signed [ BITS+2-DROP:0] level,         // A sum of eight pixels, shifted right by DROP
    output logic                         level_valid    // Pulses once for each row, with `level`
);
  localparam int GROUP = 8;
  localparam int GROUPS = WIDTH / GROUP;
  localparam int STRIDE = (GROUPS + MOST_SAMPLES - 1) / MOST_SAMPLES;
  localparam int SAMPLES = (GROUPS + STRIDE - 1) / STRIDE;
  localparam int RANK = SAMPLES * 3 / 8;
  localparam int TREE = $clog2(LANES);
  localparam int SUM_BITS = BITS + 3;

  // An adder tree sums the lanes. The children of node n are nodes 2n and 2n + 1.
  for (genvar node = 1; node < 2 * LANES; node++) begin : tree
    localparam int NODE_BITS = BITS + TREE + 1 - $clog2(node + 1);
    logic signed [NODE_BITS-1:0] sum;
    if (node >= LANES) begin : leaf
      always_ff @(posedge clk) sum <= pixels[(node-LANES)*BITS+:BITS];
    end else begin : branch
      always_ff @(posedge clk) sum <= NODE_BITS'(tree[2*node].sum) + NODE_BITS'(tree[2*node+1].sum);
    end
  end

  logic [TREE:0] summed;
  logic [$clog2(GROUP/LANES)-1:0] beat;
  logic [$clog2(GROUPS)-1:0] group;
  logic [$clog2(STRIDE+1)-1:0] since_sample;
  logic signed [SUM_BITS-1:0] partial;
  logic signed [SUM_BITS-1-DROP:0] sample;
  logic first, last, compare, insert, last_inserted;
  wire signed [SUM_BITS-1:0] total = partial + SUM_BITS'(tree[1].sum);
  wire ends_group = summed[TREE] && &beat;
  wire ends_row = 32'(group) == GROUPS - 1;

  always_ff @(posedge clk) begin
    summed <= (TREE + 1)'({summed, pixels_valid});
    if (summed[TREE]) begin
      beat <= beat + 1'b1;
      partial <= total;
    end
    if (ends_group) begin
      partial <= '0;
      group <= ends_row ? '0 : group + 1'b1;
      since_sample <= ends_row || 32'(since_sample) == STRIDE - 1 ? '0 : since_sample + 1'b1;
      sample <= total[SUM_BITS-1:DROP];
      first <= group == 0;
      last <= 32'(group) == (SAMPLES - 1) * STRIDE;
    end
    compare <= ends_group && since_sample == 0;
    insert <= compare;
    last_inserted <= insert && last;
    if (rst) {summed, beat, group, since_sample, partial, compare, insert, last_inserted} <= '0;
  end

  // An insertion sort keeps the lowest samples. They come at least two clocks apart: one to compare, one to move.
  logic [RANK:0] filled, displaced;
  logic [RANK:0][SUM_BITS-1-DROP:0] lowest;

  always_ff @(posedge clk) begin
    for (int i = 0; i <= RANK; i++) displaced[i] <= first || !filled[i] || sample < $signed(lowest[i]);
    if (insert) begin
      filled <= first ? 1 : {filled[RANK-1:0], 1'b1};
      if (displaced[0]) lowest[0] <= sample;
      for (int i = 1; i <= RANK; i++) if (displaced[i]) lowest[i] <= displaced[i-1] ? lowest[i-1] : sample;
    end
  end

  assign level = lowest[RANK];
  assign level_valid = last_inserted;

`ifndef SYNTHESIS
  samples_are_two_clocks_apart: assert property (@(posedge clk) disable iff (rst) compare |-> !insert);
`endif
endmodule
