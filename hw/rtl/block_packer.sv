// Raster codes, LANES a beat, to cells of BLOCK x BLOCK codes, one a beat. host/inference/reference/blocks.py is the reference.
module block_packer #(
    parameter int WIDTH = 64,
    parameter int LANES = 4,
    parameter int BLOCK = 2,
    parameter int BITS = 7
) (
    input  logic                             clk,
    input  logic                             rst,
    input  logic [LANES*BITS-1:0]            s_axis_tdata,
    input  logic                             s_axis_tvalid,
    output logic                             s_axis_tready,
    output logic [BLOCK-1:0][BLOCK*BITS-1:0] m_axis_tdata,
    output logic                             m_axis_tvalid,
    input  logic                             m_axis_tready
);
  localparam int BEATS = WIDTH / LANES;
  localparam int CELLS = LANES / BLOCK;  // across one beat

  logic [$clog2(BEATS)-1:0] column;
  logic [BLOCK-1:0] filling, line_ready, line_valid;  // `filling` is one-hot
  logic [CELLS-1:0] giving;  // one-hot
  logic [BLOCK-1:0][BLOCK*BITS-1:0] cell_data;
  logic cell_ready;

  // Waiting for every line keeps `s_axis_tready` a short path. Each has room for two rows, so none blocks another.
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
endmodule
