// Finds the class with the highest logit in each cell. Of equal logits, the first class wins. Its Python reference
// is host/inference/reference/picker.py.
module class_chooser #(
    parameter int CLASSES = 3,                       // Classes, each with one logit
    parameter int BOX = 4,                           // Values that describe the box
    parameter int VALUES = 8,                        // Input beats in a cell, padding included
    parameter logic [CLASSES-1:0][15:0] BIASES = '0  // A signed number to add to each class's logit
) (
    input  logic                 clk,  // Clock, rising edge
    input  logic                 rst,  // Synchronous reset, active high
    // A cell's signed values, one a beat: a logit for each class, then the box, then padding up to VALUES.
    input  logic [15:0]          s_axis_tdata,
    input  logic                 s_axis_tvalid,
    output logic                 s_axis_tready,
    // A cell a beat, from the low end: the highest logit, the box, and the index of that logit's class.
    output logic [BOX+1:0][15:0] m_axis_tdata,
    output logic                 m_axis_tvalid,
    input  logic                 m_axis_tready
);
  localparam int INDEX_BITS = $clog2(VALUES);
  localparam logic [2**INDEX_BITS-1:0][15:0] ADDENDS = (2 ** INDEX_BITS * 16)'(BIASES);

  typedef struct packed {
    logic valid;
    logic first;
    logic last;
    logic is_class;
    logic is_padding;
    logic [INDEX_BITS-1:0] index;
  } place_t;

  logic [INDEX_BITS-1:0] index, chosen;
  wire last = 32'(index) == VALUES - 1;
  assign s_axis_tready = m_axis_tready || !m_axis_tvalid;

  // The digit that ends a name is its pipeline stage.
  place_t place1, place2;
  logic signed [15:0] value1, bias1, value2, best;
  logic [BOX-1:0][15:0] box;
  assign m_axis_tdata = {16'(chosen), box, best};

  always_ff @(posedge clk) begin
    if (s_axis_tready) begin
      if (s_axis_tvalid) index <= last ? '0 : index + 1'b1;
      place1 <= {s_axis_tvalid, index == 0, last, 32'(index) < CLASSES, 32'(index) >= CLASSES + BOX, index};
      {value1, bias1} <= {s_axis_tdata, ADDENDS[index]};

      place2 <= place1;
      value2 <= value1 + bias1;

      if (place2.valid && place2.is_class && (place2.first || value2 > best))
        {best, chosen} <= {value2, place2.index};
      if (place2.valid && !place2.is_padding) box <= $bits(box)'({value2, box} >> 16);
      m_axis_tvalid <= place2.valid && place2.last;
    end
    if (rst) {index, place1.valid, place2.valid, m_axis_tvalid} <= '0;
  end
endmodule
