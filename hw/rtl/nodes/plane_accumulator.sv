// Accumulates the sums of BITS bit planes, the most significant first, into LANES totals. It adds each output's
// constant, and emits the totals PE a beat. LANES / PE may not exceed BITS, or the next phase would finish before
// this one has left.
module plane_accumulator #(
    parameter int LANES = 4,                            // Outputs computed in one phase
    parameter int PE = 2,                               // Totals in a beat
    parameter int WIDTH = 12,                           // Bits in a sum or a total
    parameter int BITS = 4,                             // Bit planes in a phase
    parameter int LEAD = 2,                             // Clocks from `launch` to the first plane's sums
    parameter int OUTPUTS = 8,                          // Outputs of all the phases together
    parameter logic [OUTPUTS*WIDTH-1:0] CONSTANTS = '0  // One for each output, the first in the low bits
) (
    input  logic                        clk,          // Clock, rising edge
    input  logic                        rst,          // Synchronous reset, active high
    input  logic                        launch,       // Pulses when a phase starts
    input  logic [LANES-1:0][WIDTH-1:0] sums,         // One plane's sum for each lane
    output logic [PE-1:0][WIDTH-1:0]    totals,       // Two's complement, the first output in the low bits
    output logic                        totals_valid  // `totals` holds a beat, which cannot be stalled
);
    localparam int BEATS = LANES / PE;
    localparam int GROUPS = OUTPUTS / PE;
    localparam int BEAT_BITS = $clog2(BEATS + 1);
    localparam int GROUP_BITS = $clog2(GROUPS + 1);

    logic [LEAD+BITS-1:0] launched;
    logic first, complete, sending, last_beat, picked_valid;
    assign first = launched[LEAD-1];
    assign complete = launched[LEAD+BITS-1];

    logic [BEAT_BITS-1:0] beat;
    logic [GROUP_BITS-1:0] group;
    assign last_beat = beat == BEAT_BITS'(BEATS - 1);

    always_ff @(posedge clk) begin
        launched <= {launched[LEAD+BITS-2:0], launch};
        sending <= complete || (sending && !last_beat);
        picked_valid <= sending;
        totals_valid <= picked_valid;
        if (sending) begin
            beat <= last_beat ? '0 : beat + 1'b1;
            group <= group == GROUP_BITS'(GROUPS - 1) ? '0 : group + 1'b1;
        end
        if (rst) {launched, sending, picked_valid, totals_valid, beat, group} <= '0;
    end

    logic [LANES-1:0][WIDTH-1:0] running, held;
    logic [PE-1:0][WIDTH-1:0] picked, constants;

    always_ff @(posedge clk) begin
        for (int lane = 0; lane < LANES; lane++)
            running[lane] <= sums[lane] + (first ? '0 : {running[lane][WIDTH-2:0], 1'b0});
        if (complete) held <= running;
        // These loops select by comparison, because an index would need a multiplication by the width.
        for (int b = 0; b < BEATS; b++) if (b == 0 || beat == BEAT_BITS'(b)) picked <= held[b*PE+:PE];
        for (int g = 0; g < GROUPS; g++)
            if (g == 0 || group == GROUP_BITS'(g)) constants <= CONSTANTS[g*PE*WIDTH+:PE*WIDTH];
        for (int i = 0; i < PE; i++) totals[i] <= picked[i] + constants[i];
    end

`ifndef SYNTHESIS
    initial assert (LANES / PE <= BITS);
`endif
endmodule
