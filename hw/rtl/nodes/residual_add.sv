// Adds two streams of activations, subtracts the middle level, 2 ** (BITS - 1), and clips the result. Its Python
// reference is ResidualAdd in models/blocks.py.
module residual_add #(
    parameter int PE = 2,   // Channels in a beat
    parameter int BITS = 4  // Bits in an activation, which is unsigned
) (
    input  logic                         clk,  // Clock, rising edge
    input  logic                         rst,  // Synchronous reset, active high
    // Two streams. Each has activations in raster order, PE channels a beat, with the first channel in the low
    // bits.
    input  logic [1:0][PE-1:0][BITS-1:0] s_axis_tdata,
    input  logic [1:0]                   s_axis_tvalid,
    output logic [1:0]                   s_axis_tready,
    // The clipped sums, in the same format.
    output logic [PE-1:0][BITS-1:0]      m_axis_tdata,
    output logic                         m_axis_tvalid,
    input  logic                         m_axis_tready
);
    logic advance, sums_valid;
    logic [PE-1:0][BITS:0] sums;
    logic [PE-1:0][BITS-1:0] levels;
    assign s_axis_tready = {2{advance}} & {s_axis_tvalid[0], s_axis_tvalid[1]};

    always_ff @(posedge clk) begin
        if (advance) begin
            for (int i = 0; i < PE; i++) sums[i] <= {1'b0, s_axis_tdata[0][i]} + {1'b0, s_axis_tdata[1][i]};
            sums_valid <= &s_axis_tvalid;
        end
        if (rst) sums_valid <= 1'b0;
    end

    // A sum's top two bits are 00 below the range and 11 above it.
    always_comb
        for (int i = 0; i < PE; i++)
            levels[i] = sums[i][BITS] == sums[i][BITS-1] ? {BITS{sums[i][BITS]}} : {sums[i][BITS], sums[i][BITS-2:0]};

    stream_register #(PE * BITS) exit (
        .clk, .rst, .s_axis_tdata(levels), .s_axis_tvalid(sums_valid), .s_axis_tready(advance),
        .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
    );
endmodule
