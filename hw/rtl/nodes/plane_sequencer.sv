// Reads a vector as bit planes, the highest first, once in each of PHASES phases, and only then takes it.
// A phase starts only while there is `room`, and then runs on for BITS clocks: `s_axis_tvalid` must not drop.
// With HOLD it reads from a copy, for a source that cannot prepare a vector while it offers one.
module plane_sequencer #(
    parameter int INPUTS = 4,
    parameter int BITS = 4,  // at least 2
    parameter int PHASES = 2,
    parameter bit HOLD = 0,
    localparam int PHASE_BITS = PHASES > 1 ? $clog2(PHASES) : 1
) (
    input  logic                        clk,
    input  logic                        rst,
    input  logic [INPUTS-1:0][BITS-1:0] s_axis_tdata,
    input  logic                        s_axis_tvalid,
    output logic                        s_axis_tready,
    input  logic                        room,
    output logic                        launch,
    // These two follow `launch` by a clock.
    output logic [INPUTS-1:0]           plane,
    output logic [PHASE_BITS-1:0]       phase
);
    localparam int INDEX_BITS = $clog2(BITS);
    localparam logic [INDEX_BITS-1:0] TOP = INDEX_BITS'(BITS - 1);

    logic [INPUTS-1:0][BITS-1:0] operands;
    logic present, used;
    if (HOLD) begin : copied
        assign s_axis_tready = !present || used;
        always_ff @(posedge clk) begin
            if (s_axis_tready) {operands, present} <= {s_axis_tdata, s_axis_tvalid};
            if (rst) present <= 1'b0;
        end
    end else begin : direct
        assign {operands, present, s_axis_tready} = {s_axis_tdata, s_axis_tvalid, used};
    end

    logic [INDEX_BITS-1:0] index;
    logic [PHASE_BITS-1:0] next_phase;
    logic may_step, last_phase;
    assign may_step = index != TOP || room;
    assign last_phase = next_phase == PHASE_BITS'(PHASES - 1);
    assign launch = present && index == TOP && room;

    always_ff @(posedge clk) begin
        for (int i = 0; i < INPUTS; i++) plane[i] <= operands[i][index];
        phase <= next_phase;
        // A clock ahead, as it enables every register of a window.
        used <= present && may_step && index == INDEX_BITS'(1) && last_phase;
        if (present && may_step) begin
            index <= index == '0 ? TOP : index - 1'b1;
            if (index == '0) next_phase <= last_phase ? '0 : next_phase + 1'b1;
        end
        if (rst) begin
            used <= 1'b0;
            index <= TOP;
            next_phase <= '0;
        end
    end
endmodule
