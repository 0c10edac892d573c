// Counts steps in laps of COUNT. The flags are registers, and say what the next step is.
module lap_counter #(
    parameter int COUNT = 4
) (
    input  logic clk,
    input  logic rst,
    input  logic step,
    output logic first,
    output logic last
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
