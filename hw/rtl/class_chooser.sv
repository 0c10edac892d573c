// A cell's values, one a beat, to one beat: its best logit, its box, and the first class with that logit.
// The values are a logit for each class, the box, and padding up to VALUES. host/inference/reference/picker.py is the reference.
module class_chooser #(
    parameter int CLASSES = 3,
    parameter int BOX = 4,
    parameter int VALUES = 8,
    parameter logic [CLASSES-1:0][15:0] BIASES = '0
) (
    input  logic                 clk,
    input  logic                 rst,
    input  logic [15:0]          s_data,
    input  logic                 s_valid,
    output logic                 s_ready,
    output logic [BOX+1:0][15:0] m_data,
    output logic                 m_valid,
    input  logic                 m_ready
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
  assign s_ready = m_ready || !m_valid;

  // A name's digit is its stage of the pipeline.
  place_t place1, place2;
  logic signed [15:0] value1, bias1, value2, best;
  logic [BOX-1:0][15:0] box;
  assign m_data = {16'(chosen), box, best};

  always_ff @(posedge clk) begin
    if (s_ready) begin
      if (s_valid) index <= last ? '0 : index + 1'b1;
      place1 <= {s_valid, index == 0, last, 32'(index) < CLASSES, 32'(index) >= CLASSES + BOX, index};
      {value1, bias1} <= {s_data, ADDENDS[index]};

      place2 <= place1;
      value2 <= value1 + bias1;

      if (place2.valid && place2.is_class && (place2.first || value2 > best))
        {best, chosen} <= {value2, place2.index};
      if (place2.valid && !place2.is_padding) box <= $bits(box)'({value2, box} >> 16);
      m_valid <= place2.valid && place2.last;
    end
    if (rst) {index, place1.valid, place2.valid, m_valid} <= '0;
  end
endmodule
