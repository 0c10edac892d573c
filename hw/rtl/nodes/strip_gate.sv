// Multiplies each cell by its strip's gates, one for each channel, then rounds and clips the product. The middle
// level, 2 ** (BITS - 1), is a gain of 1. Its Python reference is Gate in models/blocks.py.
module strip_gate #(
    parameter int PE = 2,       // Channels in a beat
    parameter int BITS = 4,     // Bits in an activation, which is unsigned
    parameter int FOLD = 2,     // Beats in a cell: its channels over PE
    parameter int COLUMNS = 4,  // Cells in a row of a tile
    parameter int ROWS = 5,     // Rows of cells in a tile
    parameter int STRIP = 2     // Rows in a strip
) (
    input  logic                         clk,  // Clock, rising edge
    input  logic                         rst,  // Synchronous reset, active high
    // Stream 0 has activations in raster order, and stream 1 has one cell of gates for each strip. Both have PE
    // channels a beat, with the first channel in the low bits.
    input  logic [1:0][PE-1:0][BITS-1:0] s_axis_tdata,
    input  logic [1:0]                   s_axis_tvalid,
    output logic [1:0]                   s_axis_tready,
    // The products, in the format of stream 0.
    output logic [PE-1:0][BITS-1:0]      m_axis_tdata,
    output logic                         m_axis_tvalid,
    input  logic                         m_axis_tready
);
    localparam int LOW = BITS / 2;
    typedef logic [2*BITS-1:0] product_t;

    logic advance, starts_strip;
    assign s_axis_tready = {2{advance}} & {s_axis_tvalid[0] && starts_strip, s_axis_tvalid[1] || !starts_strip};
    wire take = s_axis_tvalid[0] && s_axis_tready[0];

    // The work starts a clock after the handshake, because the ring of gates has many registers to enable.
    logic [1:0][PE-1:0][BITS-1:0] operands1;
    logic valid1, fresh1, valid2, valid3, valid4;

    strip_position #(FOLD, COLUMNS, ROWS, STRIP) position (
        .clk, .rst, .step(take), .starts_cell(), .starts_strip, .ends_strip(), .starts_tile()
    );

    // The ring of gates rotates once for each cell. Entry 0 holds the current beat's gates.
    logic [FOLD-1:0][PE-1:0][BITS-1:0] gates2;
    logic [PE-1:0][BITS-1:0] levels2, gated;
    product_t [PE-1:0] low3, high3, products4;

    always_ff @(posedge clk) begin
        if (advance && valid1) gates2 <= $bits(gates2)'({gates2, fresh1 ? operands1[1] : gates2[FOLD-1]});
        if (advance) begin
            {operands1, fresh1, levels2} <= {s_axis_tdata, starts_strip, operands1[0]};
            {valid1, valid2, valid3, valid4} <= {take, valid1, valid2, valid3};
            for (int i = 0; i < PE; i++) begin
                // Adding half of the result's lowest bit rounds the product.
                low3[i] <= product_t'(levels2[i]) * product_t'(gates2[0][i][LOW-1:0]) + product_t'(2 ** (BITS - 2));
                high3[i] <= product_t'(levels2[i]) * product_t'(gates2[0][i][BITS-1:LOW]);
                products4[i] <= low3[i] + (high3[i] << LOW);
            end
        end
        if (rst) {valid1, valid2, valid3, valid4} <= '0;
    end

    always_comb for (int i = 0; i < PE; i++) gated[i] = products4[i][BITS-1+:BITS] | {BITS{products4[i][2*BITS-1]}};

    stream_register #(PE * BITS) exit (
        .clk, .rst, .s_axis_tdata(gated), .s_axis_tvalid(valid4), .s_axis_tready(advance),
        .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
    );
endmodule
