// Looks up a word in a ROM of at most 64 words. Each bit of the word takes one LUT and a register.
module lut_rom #(
    parameter int ADDRESS_BITS = 6,                                // Bits in an address, at most 6
    parameter int WIDTH = 4,                                       // Bits in a word
    parameter logic [WIDTH-1:0][2**ADDRESS_BITS-1:0] COLUMNS = '0  // COLUMNS[b][a] is bit b of word a
) (
    input  logic                    clk,      // Clock, rising edge
    input  logic [ADDRESS_BITS-1:0] address,  // The word to read
    output logic [WIDTH-1:0]        word      // That word, one clock later
);
    for (genvar i = 0; i < WIDTH; i++) begin : column
        localparam logic [2**ADDRESS_BITS-1:0] BITS = COLUMNS[i];
        always_ff @(posedge clk) word[i] <= BITS[address];
    end

`ifndef SYNTHESIS
    initial assert (ADDRESS_BITS <= 6);
`endif
endmodule
