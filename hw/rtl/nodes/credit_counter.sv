// Counts the free places in the FIFO after a pipeline, so that the pipeline never has to stall. Work may be
// launched only while there is `room`.
module credit_counter #(
    parameter int PLACES = 64,  // Beats that the FIFO holds
    parameter int BURST = 1     // Beats that one launch produces
) (
    input  logic clk,     // Clock, rising edge
    input  logic rst,     // Synchronous reset, active high
    input  logic launch,  // Reserves BURST places
    input  logic credit,  // Frees one place: a beat has left the FIFO
    output logic room     // At least BURST places are free
);
    localparam int BITS = $clog2(PLACES) + 1;

    // `debt` counts the reserved places, with an offset that makes its sign bit the `room` flag.
    logic [BITS-1:0] debt;
    logic freed;
    assign room = debt[BITS-1];

    always_ff @(posedge clk) begin
        freed <= credit;
        debt <= debt + (launch ? (freed ? BITS'(BURST - 1) : BITS'(BURST)) : {BITS{freed}});
        if (rst) begin
            freed <= 1'b0;
            debt <= BITS'(BURST - 1 - PLACES);
        end
    end

`ifndef SYNTHESIS
    launches_only_with_room: assert property (@(posedge clk) disable iff (rst) launch |-> room);
`endif
endmodule
