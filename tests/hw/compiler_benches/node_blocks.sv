// The fixed blocks of the matrix nodes stand side by side, so that one simulator serves all their benches.
module node_blocks (
    input logic clk,
    input logic rst,

    input  logic [6:0][1:0] addends,
    output logic [5:0]      count_7_0, count_5_1, count_3_2, count_3_0,

    input  logic [3:0] address,
    output logic [1:0] word,

    input  logic want, credit,
    output logic has_room,

    input  logic [14:0] s_axis_tdata,
    input  logic        s_axis_tvalid,
    output logic        s_axis_tready,
    input  logic        room,
    output logic        launch,
    output logic [4:0]  plane,
    output logic [1:0]  phase,

    input  logic        begins,
    input  logic [31:0] sums,
    output logic [15:0] totals,
    output logic        totals_valid
);
    bit_counter #(2, 7, 0) seven (clk, addends, count_7_0);
    bit_counter #(2, 5, 1) five_one (clk, addends[5:0], count_5_1);
    bit_counter #(2, 3, 2) three_two (clk, addends[4:0], count_3_2);
    bit_counter #(2, 3, 0) three (clk, addends[2:0], count_3_0);

    lut_rom #(4, 2, 32'h1234_c9e7) rom (.*);

    credit_counter #(.PLACES(8), .BURST(3)) places (.clk, .rst, .launch(want && has_room), .credit, .room(has_room));

    plane_sequencer #(.INPUTS(5), .BITS(3), .PHASES(3), .HOLD(1)) sequencer (.*);

    plane_accumulator #(
        .LANES(4), .PE(2), .WIDTH(8), .BITS(2), .LEAD(3), .OUTPUTS(12),
        .CONSTANTS(96'hbb_aa_99_88_77_66_55_44_33_22_11_00)
    ) accumulator (.clk, .rst, .launch(begins), .sums, .totals, .totals_valid);
endmodule
