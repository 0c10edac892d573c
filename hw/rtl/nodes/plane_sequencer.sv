// Reads a vector as bit planes, the most significant first, once in each of PHASES phases, and only then accepts
// it. A phase starts only while there is `room`, and then runs for BITS clocks, during which the vector must stay
// valid.
module plane_sequencer #(
    parameter int INPUTS = 4,                                    // Values in a vector
    parameter int BITS = 4,                                      // Bits in a value, at least 2
    parameter int PHASES = 2,                                    // Times that each vector is read
    parameter bit HOLD = 0,  // Reads a copy, for a source that cannot prepare a vector while it offers one
    localparam int PHASE_BITS = PHASES > 1 ? $clog2(PHASES) : 1  // Bits in `phase`
) (
    input  logic                        clk,  // Clock, rising edge
    input  logic                        rst,  // Synchronous reset, active high
    // Vectors of unsigned values, one vector a beat.
    input  logic [INPUTS-1:0][BITS-1:0] s_axis_tdata,
    input  logic                        s_axis_tvalid,
    output logic                        s_axis_tready,

    input  logic                        room,    // The FIFO downstream has room for a phase's results
    output logic                        launch,  // Pulses when a phase starts
    output logic [INPUTS-1:0]           plane,   // One bit of each value, from one clock after `launch`
    output logic [PHASE_BITS-1:0]       phase    // The phase of `plane`, from 0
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
        // `used` is computed a clock ahead, because it enables every register of a sliding window.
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

`ifndef SYNTHESIS
    initial assert (BITS >= 2);
    vector_stays_valid_through_a_phase: assert property (@(posedge clk) disable iff (rst) index != TOP |-> present);
`endif
endmodule
