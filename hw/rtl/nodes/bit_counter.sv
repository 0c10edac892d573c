// Adds ONES bits of weight 1 and TWOS bits of weight 2 in one clock, separately in each of WIDTH positions. If at
// most six of the inputs vary, each bit of `count` takes one LUT.
module bit_counter #(
    parameter int WIDTH = 1,  // Independent positions
    parameter int ONES = 6,   // Addends of weight 1
    parameter int TWOS = 0    // Addends of weight 2; ONES + 2 * TWOS is at most 7
) (
    input  logic                            clk,      // Clock, rising edge
    input  logic [TWOS+ONES-1:0][WIDTH-1:0] addends,  // Those of weight 1 low, and those of weight 2 above
    output logic [2:0][WIDTH-1:0]           count     // count[b][p] is bit b of the sum in position p
);
    typedef logic [WIDTH-1:0] row_t;

    // The sums are written as gates, because synthesis would put `+` on a carry chain.
    function automatic row_t majority(row_t a, row_t b, row_t c);
        return (a & b) | (c & (a ^ b));
    endfunction

    row_t [6:0] ones;
    row_t [1:0] twos;
    assign ones = (7 * WIDTH)'(addends[ONES-1:0]);
    if (TWOS > 0) begin : some_twos
        assign twos = (2 * WIDTH)'(addends[ONES+:TWOS]);
    end else begin : no_twos
        assign twos = '0;
    end

    // An addend of weight 2 replaces the carry from a pair of absent addends of weight 1.
    row_t of_three, of_five, carry_a, carry_b, carry_c;
    assign of_three = ones[0] ^ ones[1] ^ ones[2];
    assign of_five = of_three ^ ones[3] ^ ones[4];
    assign carry_a = majority(ones[0], ones[1], ones[2]);
    assign carry_b = majority(of_three, ones[3], ones[4]) | twos[1];
    assign carry_c = majority(of_five, ones[5], ones[6]) | twos[0];

    always_ff @(posedge clk)
        count <= {majority(carry_a, carry_b, carry_c), carry_a ^ carry_b ^ carry_c, of_five ^ ones[5] ^ ones[6]};

`ifndef SYNTHESIS
    initial assert (ONES + 2 * TWOS <= 7);
`endif
endmodule
