// Raw pixels in, events out. `threshold` and the valid size must hold still while a tile is inside.
module sieve_core
  import sieve_config_pkg::*;
(
    input  logic                       clk,
    input  logic                       rst,
    input  logic signed [        15:0] threshold,
    input  logic        [        15:0] valid_width,
    input  logic        [        15:0] valid_height,
    input  logic        [LANES*16-1:0] s_pixels_data,
    input  logic                       s_pixels_valid,
    output logic                       s_pixels_ready,
    output logic        [       127:0] m_events_data,
    output logic                       m_events_last,
    output logic                       m_events_valid,
    input  logic                       m_events_ready
);
  localparam int COLUMNS = TILE_WIDTH / STRIDE;
  localparam int ROWS = TILE_HEIGHT / STRIDE;

  logic [LANES*COLOURS*CODE_BITS-1:0] codes_data;
  logic [BLOCK*BLOCK*COLOURS*CODE_BITS-1:0] cells_data;
  logic [(CLASSES > 0 ? 1 : CHANNELS)*16-1:0] sums_data;
  logic [CHANNELS*16-1:0] answers_data;
  logic codes_valid, codes_ready, cells_valid, cells_ready, sums_valid, sums_ready, answers_valid, answers_ready;

  // One register a part, so that reset does not cross the whole chip in a clock.
  (* keep *) logic front_rst, network_rst, picker_rst;
  (* keep *) always_ff @(posedge clk) front_rst <= rst;
  (* keep *) always_ff @(posedge clk) network_rst <= rst;
  (* keep *) always_ff @(posedge clk) picker_rst <= rst;

  // The parts leave reset a clock late, and must take no pixel before then.
  logic front_ready;
  assign s_pixels_ready = front_ready && !front_rst;

  if (COLOURS > 1) begin : colour
    colour_splitter #(.WIDTH(TILE_WIDTH), .HEIGHT(TILE_HEIGHT), .LANES(LANES)) splitter (
        .clk, .rst(front_rst), .valid_width, .valid_height,
        .s_data(s_pixels_data), .s_valid(s_pixels_valid), .s_ready(front_ready),
        .m_data(codes_data), .m_valid(codes_valid), .m_ready(codes_ready)
    );
  end else begin : grey
    conditioner #(
        .WIDTH(TILE_WIDTH), .HEIGHT(TILE_HEIGHT), .LANES(LANES), .LOOK_AHEAD(LOOK_AHEAD), .STRIP(STRIP),
        .SLOWNESS(SLOWNESS), .BAND_LIMIT_LOG2(BAND_LIMIT_LOG2)
    ) conditioner (
        .clk, .rst(front_rst), .valid_width, .valid_height,
        .s_data(s_pixels_data), .s_valid(s_pixels_valid), .s_ready(front_ready),
        .m_data(codes_data), .m_valid(codes_valid), .m_ready(codes_ready)
    );
  end

  block_packer #(.WIDTH(TILE_WIDTH), .LANES(LANES), .BLOCK(BLOCK), .BITS(COLOURS * CODE_BITS)) packer (
      .clk, .rst(front_rst), .s_data(codes_data), .s_valid(codes_valid), .s_ready(codes_ready),
      .m_data(cells_data), .m_valid(cells_valid), .m_ready(cells_ready)
  );
  sieve_network network (
      .clk, .rst(network_rst), .s_data(cells_data), .s_valid(cells_valid), .s_ready(cells_ready),
      .m_data(sums_data), .m_valid(sums_valid), .m_ready(sums_ready)
  );

  if (CLASSES > 0) begin : classes
    class_chooser #(.CLASSES(CLASSES), .BOX(CHANNELS - 2), .VALUES(NETWORK_OUTPUTS), .BIASES(CLASS_BIASES)) chooser (
        .clk, .rst(picker_rst), .s_data(sums_data), .s_valid(sums_valid), .s_ready(sums_ready),
        .m_data(answers_data), .m_valid(answers_valid), .m_ready(answers_ready)
    );
  end else begin : one_kind
    assign {answers_data, answers_valid, sums_ready} = {sums_data, sums_valid, answers_ready};
  end

  if (PEAKS_ONLY > 0) begin : peaks
    peak_picker #(.COLUMNS(COLUMNS), .ROWS(ROWS), .CHANNELS(CHANNELS)) picker (
        .clk, .rst(picker_rst), .threshold, .s_data(answers_data), .s_valid(answers_valid), .s_ready(answers_ready),
        .m_data(m_events_data), .m_last(m_events_last), .m_valid(m_events_valid), .m_ready(m_events_ready)
    );
  end else begin : every_cell
    cell_picker #(.COLUMNS(COLUMNS), .ROWS(ROWS), .CHANNELS(CHANNELS)) picker (
        .clk, .rst(picker_rst), .threshold, .s_data(answers_data), .s_valid(answers_valid), .s_ready(answers_ready),
        .m_data(m_events_data), .m_last(m_events_last), .m_valid(m_events_valid), .m_ready(m_events_ready)
    );
  end
endmodule
