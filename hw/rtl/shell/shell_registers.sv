// The register map of docs/registers.md. A write that could corrupt a tile or stray outside a
// buffer has no effect but to set `refused`.
module shell_registers #(
    parameter int TILE_WIDTH = 32,
    parameter int TILE_HEIGHT = 32,
    parameter int CYCLES_PER_PIXEL = 1,
    parameter int QUEUE_DEPTH = 16,
    parameter logic [255:0] BUNDLE_HASH = '0
) (
    input logic clk,
    input logic rst,
    input logic core_rst,

    input  logic        write,
    input  logic [11:0] write_address,
    input  logic [31:0] write_data,
    input  logic        write_whole,
    input  logic        read,
    input  logic [11:0] read_address,
    output logic [31:0] read_data,

    output logic        reset_request,
    output logic [15:0] threshold,
    output logic [15:0] valid_width,
    output logic [15:0] valid_height,
    output logic [27:0] capacity,
    output logic [31:0] cycles,

    output logic        submit,
    output logic [31:8] pixel_address,
    output logic [31:8] event_address,

    input  logic [27:0] s_result_found,
    input  logic [31:0] s_result_cycle,
    input  logic        s_result_axis_tvalid,
    output logic        s_result_axis_tready,

    input logic resetting,
    input logic read_error,
    input logic write_error,
    input logic reading,
    input logic writing,
    input logic pixels_waiting
);
  localparam logic [11:0] IDENTITY = 12'h00;
  localparam logic [11:0] TILE_SIZE = 12'h04;
  localparam logic [11:0] PACE = 12'h08;
  localparam logic [11:0] CYCLES = 12'h0c;
  localparam logic [11:0] STATUS = 12'h10;
  localparam logic [11:0] RESET = 12'h14;
  localparam logic [11:0] THRESHOLD = 12'h18;
  localparam logic [11:0] VALID_SIZE = 12'h1c;
  localparam logic [11:0] EVENT_CAPACITY = 12'h20;
  localparam logic [11:0] PIXEL_ADDRESS = 12'h24;
  localparam logic [11:0] EVENT_ADDRESS = 12'h28;
  localparam logic [11:0] RESULT = 12'h2c;
  localparam logic [11:0] RESULT_CYCLE = 12'h30;
  localparam logic [11:0] HASH = 12'h40;
  localparam int QUEUED_BITS = $clog2(QUEUE_DEPTH + 1);

  logic [QUEUED_BITS-1:0] queued;
  logic [31:0] result_cycle;
  logic [2:0] faults;
  logic [3:0] activity;
  logic aligned, has_pixels, allowed, accept, collected;

  assign aligned = write_data[7:0] == 0;
  assign accept = write && allowed;
  assign s_result_axis_tready = read && read_address == RESULT;

  always_ff @(posedge clk) begin
    case (write_address)
      RESET: allowed <= 1'b1;
      THRESHOLD, VALID_SIZE, EVENT_CAPACITY: allowed <= queued == 0;
      PIXEL_ADDRESS: allowed <= aligned && !resetting;
      EVENT_ADDRESS: allowed <= aligned && !resetting && has_pixels && queued != QUEUED_BITS'(QUEUE_DEPTH);
      default: allowed <= 1'b0;
    endcase
    if (!write_whole) allowed <= 1'b0;

    reset_request <= accept && write_address == RESET;
    submit <= accept && write_address == EVENT_ADDRESS;
    event_address <= write_data[31:8];
    if (accept && write_address == THRESHOLD) threshold <= write_data[15:0];
    if (accept && write_address == VALID_SIZE) {valid_height, valid_width} <= write_data;
    if (accept && write_address == EVENT_CAPACITY) capacity <= write_data[27:0];
    if (write && write_address == PIXEL_ADDRESS) {pixel_address, has_pixels} <= {write_data[31:8], allowed};
    if (submit) has_pixels <= 1'b0;

    collected <= s_result_axis_tvalid && s_result_axis_tready;
    if (s_result_axis_tvalid && s_result_axis_tready) result_cycle <= s_result_cycle;
    queued <= queued + QUEUED_BITS'(submit) - QUEUED_BITS'(collected);
    faults <= faults | {write_error, read_error, write && !allowed};
    activity <= {pixels_waiting, writing, reading, !resetting};
    cycles <= cycles + 1'b1;

    if (core_rst) {queued, faults, has_pixels, collected} <= '0;
    if (rst) begin
      {threshold, capacity, cycles, result_cycle} <= '0;
      {valid_height, valid_width} <= {16'(TILE_HEIGHT), 16'(TILE_WIDTH)};
    end
  end

  always_comb begin
    case (read_address)
      IDENTITY: read_data = {"SKY", 8'd1};
      TILE_SIZE: read_data = {16'(TILE_HEIGHT), 16'(TILE_WIDTH)};
      PACE: read_data = 32'(CYCLES_PER_PIXEL);
      CYCLES: read_data = cycles;
      STATUS: read_data = {16'h0, 8'(queued), 1'b0, faults, activity};
      THRESHOLD: read_data = 32'(threshold);
      VALID_SIZE: read_data = {valid_height, valid_width};
      EVENT_CAPACITY: read_data = 32'(capacity);
      RESULT: read_data = {s_result_axis_tvalid, faults != 0, 2'b00, s_result_axis_tvalid ? s_result_found : 28'h0};
      RESULT_CYCLE: read_data = result_cycle;
      default: read_data = read_address[11:5] == HASH[11:5] ? BUNDLE_HASH[read_address[4:2]*32+:32] : '0;
    endcase
  end
endmodule
