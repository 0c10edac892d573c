// Counts steps modulo COUNT. The flags are registers, and describe the next step.
module lap_counter #(
    parameter int COUNT = 4  // Steps in a lap
) (
    input  logic clk,    // Clock, rising edge
    input  logic rst,    // Synchronous reset, active high
    input  logic step,   // Counts one step
    output logic first,  // The next step is the first of a lap
    output logic last    // The next step is the last of a lap
);
    logic [$clog2(COUNT+1)-1:0] count;

    always_ff @(posedge clk) begin
        if (step) begin
            count <= last ? '0 : count + 1'b1;
            first <= last;
            last <= COUNT == 1 || 32'(count) == COUNT - 2;
        end
        if (rst) begin
            count <= '0;
            first <= 1'b1;
            last <= COUNT == 1;
        end
    end
endmodule
