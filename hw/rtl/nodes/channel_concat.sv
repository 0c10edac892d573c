// Concatenates the channels of its inputs. For each cell it passes FOLDS[0] beats of input 0, then FOLDS[1] beats
// of input 1, and so on.
module channel_concat #(
    parameter int PE = 2,                  // Channels in a beat
    parameter int BITS = 4,                // Bits in an activation, which is unsigned
    parameter int INPUTS = 2,              // Input streams
    parameter int FOLDS[INPUTS] = '{2, 1}  // Beats in a cell of each input
) (
    input  logic                           clk,  // Clock, rising edge
    input  logic                           rst,  // Synchronous reset, active high
    // One stream for each input. Each has activations in raster order, PE channels a beat, with the first channel
    // in the low bits.
    input  logic [INPUTS-1:0][PE*BITS-1:0] s_axis_tdata,
    input  logic [INPUTS-1:0]              s_axis_tvalid,
    output logic [INPUTS-1:0]              s_axis_tready,
    // The concatenated cells, in the same format.
    output logic [PE*BITS-1:0]             m_axis_tdata,
    output logic                           m_axis_tvalid,
    input  logic                           m_axis_tready
);
    logic advance;
    logic [INPUTS-1:0] turn, last_beat;  // `turn` is one-hot
    logic [PE*BITS-1:0] beat;
    wire [INPUTS-1:0] taken = s_axis_tvalid & s_axis_tready;
    assign s_axis_tready = turn & {INPUTS{advance}};

    for (genvar i = 0; i < INPUTS; i++) begin : inputs
        lap_counter #(FOLDS[i]) beats (.clk, .rst, .step(taken[i]), .first(), .last(last_beat[i]));
    end

    always_ff @(posedge clk) begin
        if (|(taken & last_beat)) turn <= turn << 1 | turn >> (INPUTS - 1);
        if (rst) turn <= 1;
    end

    always_comb begin
        beat = s_axis_tdata[0];
        for (int i = 1; i < INPUTS; i++) if (turn[i]) beat = s_axis_tdata[i];
    end

    stream_register #(PE * BITS) exit (
        .clk, .rst, .s_axis_tdata(beat), .s_axis_tvalid(|(s_axis_tvalid & turn)), .s_axis_tready(advance),
        .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
    );

`ifndef SYNTHESIS
    turn_is_one_hot: assert property (@(posedge clk) disable iff (rst) $onehot(turn));
`endif
endmodule
