// Splits RGB565 pixels into red, green and blue codes. Pixels outside the valid size become zero. Its Python
// reference is host/inference/reference/colour.py.
module colour_splitter #(
    parameter int WIDTH = 64,   // Pixels in a row of a tile
    parameter int HEIGHT = 32,  // Rows in a tile
    parameter int LANES = 4     // Pixels in a beat: 1, 2 or 4
) (
    input  logic                       clk,           // Clock, rising edge
    input  logic                       rst,           // Synchronous reset, active high
    input  logic [15:0]                valid_width,   // Pixels, from the left, that hold the frame
    input  logic [15:0]                valid_height,  // Rows, from the top, that hold the frame
    // RGB565 pixels in raster order: LANES a beat, with the leftmost in the low bits.
    input  logic [LANES-1:0][15:0]     s_axis_tdata,
    input  logic                       s_axis_tvalid,
    output logic                       s_axis_tready,
    // The same pixels, each as three signed 7-bit codes: red (in the low bits), green and blue.
    output logic [LANES-1:0][2:0][6:0] m_axis_tdata,
    output logic                       m_axis_tvalid,
    input  logic                       m_axis_tready
);
  localparam int BEATS = WIDTH / LANES;

  // Flipping a code's top bit subtracts 64, which makes it signed.
  function automatic logic [2:0][6:0] codes_of(logic [15:0] pixel);
    return {pixel[4:0], 2'b10, pixel[10:5], 1'b1, pixel[15:11], 2'b10} ^ {3{7'h40}};
  endfunction

  logic [$clog2(BEATS+1)-1:0] column;
  logic [$clog2(HEIGHT+1)-1:0] row;

  raster_position #(.COLUMNS(BEATS), .ROWS(HEIGHT)) position (
      .clk, .rst, .step(s_axis_tvalid && s_axis_tready), .column, .row,
      .last_column(), .first_row(), .last_row(), .starts_strip(), .ends_strip()
  );

  logic [LANES-1:0][15:0] pixels;
  logic [LANES-1:0] in_columns;
  logic in_rows, pixels_valid;
  logic [LANES-1:0][2:0][6:0] codes;

  always_ff @(posedge clk) begin
    if (s_axis_tready) begin
      {pixels, pixels_valid} <= {s_axis_tdata, s_axis_tvalid};
      in_rows <= 16'(row) < valid_height;
      for (int lane = 0; lane < LANES; lane++)
        in_columns[lane] <= (16'(column) << $clog2(LANES) | 16'(lane)) < valid_width;
    end
    if (rst) pixels_valid <= 1'b0;
  end

  always_comb
    for (int lane = 0; lane < LANES; lane++) codes[lane] = in_rows && in_columns[lane] ? codes_of(pixels[lane]) : '0;

  stream_register #(.WIDTH($bits(codes))) exit (
      .clk, .rst, .s_axis_tdata(codes), .s_axis_tvalid(pixels_valid), .s_axis_tready,
      .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );
endmodule
