// Packs a raster stream of codes into cells of BLOCK x BLOCK pixels. Its Python reference is
// host/inference/reference/blocks.py.
module block_packer #(
    parameter int WIDTH = 64,  // Pixels in a row of a tile
    parameter int LANES = 4,   // Pixels in a beat: 1, 2 or 4
    parameter int BLOCK = 2,   // Pixels along a cell's side; it divides LANES
    parameter int BITS = 7     // Bits in a pixel's code, or in all its colours' codes
) (
    input  logic                             clk,  // Clock, rising edge
    input  logic                             rst,  // Synchronous reset, active high
    // Codes in raster order: LANES pixels a beat, with the leftmost in the low bits.
    input  logic [LANES*BITS-1:0]            s_axis_tdata,
    input  logic                             s_axis_tvalid,
    output logic                             s_axis_tready,
    // Cells in raster order, one a beat. Each is indexed by row, with a row's leftmost pixel in the low bits.
    output logic [BLOCK-1:0][BLOCK*BITS-1:0] m_axis_tdata,
    output logic                             m_axis_tvalid,
    input  logic                             m_axis_tready
);
  localparam int BEATS = WIDTH / LANES;
  localparam int CELLS = LANES / BLOCK;  // Cells across one beat

  logic [$clog2(BEATS)-1:0] column;
  logic [BLOCK-1:0] filling, line_ready, line_valid;  // `filling` is one-hot
  logic [CELLS-1:0] giving;  // one-hot
  logic [BLOCK-1:0][BLOCK*BITS-1:0] cell_data;
  logic cell_ready;

  // Waiting for every line's FIFO keeps the ready path short. Each holds two rows, so none blocks another.
  assign s_axis_tready = &line_ready;
  wire give = &line_valid && cell_ready;
  wire ends_row = 32'(column) == BEATS - 1;

  always_ff @(posedge clk) begin
    if (s_axis_tvalid && s_axis_tready) begin
      column <= ends_row ? '0 : column + 1'b1;
      if (ends_row) filling <= filling << 1 | filling >> (BLOCK - 1);
    end
    if (give) giving <= giving << 1 | giving >> (CELLS - 1);
    if (rst) begin
      column <= '0;
      filling <= 1;
      giving <= 1;
    end
  end

  for (genvar line = 0; line < BLOCK; line++) begin : lines
    logic [CELLS-1:0][BLOCK*BITS-1:0] codes;
    stream_fifo #(.WIDTH(LANES * BITS), .DEPTH(2 * BEATS)) fifo (
        .clk, .rst,
        .s_axis_tdata, .s_axis_tvalid(s_axis_tvalid && s_axis_tready && filling[line]),
        .s_axis_tready(line_ready[line]),
        .m_axis_tdata(codes), .m_axis_tvalid(line_valid[line]), .m_axis_tready(give && giving[CELLS-1])
    );
    always_comb begin
      cell_data[line] = codes[0];
      for (int i = 1; i < CELLS; i++) if (giving[i]) cell_data[line] = codes[i];
    end
  end

  stream_register #(.WIDTH(BLOCK * BLOCK * BITS)) cells (
      .clk, .rst, .s_axis_tdata(cell_data), .s_axis_tvalid(&line_valid), .s_axis_tready(cell_ready),
      .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );

`ifndef SYNTHESIS
  each_beat_fills_one_line: assert property (@(posedge clk) disable iff (rst)
      s_axis_tvalid && s_axis_tready |-> $onehot(filling));
  each_cell_has_one_source: assert property (@(posedge clk) disable iff (rst) give |-> $onehot(giving));
`endif
endmodule
