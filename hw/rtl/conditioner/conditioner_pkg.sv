// The conditioner's number formats. host/inference/reference/conditioner.py is the reference: levels are in eighths of a count.
package conditioner_pkg;
  localparam int EXCESS_BITS = 22;  // a pixel less its column's level
  localparam int LEVEL_BITS = 21;  // a column's level
  localparam int LEVEL_FRACTION = 4;  // further bits that its tracker keeps
  localparam int SPREAD_BITS = 17;
  localparam int OCTAVE_BITS = 11;  // fraction bits of a tracked logarithm

  // The noise of a segment of a strip. The logarithm is in 1/16 octave.
  typedef struct packed {
    logic [7:0] log;
    logic [SPREAD_BITS-1:0] spread;
  } noise_t;

  // What the tracker knows of a segment, and the three figures that follow from it.
  typedef struct packed {
    logic [OCTAVE_BITS+3:0] log_spread;
    logic [8:0] age;
    logic signed [SPREAD_BITS+1:0] drift;
    logic [2:0] stage;
    logic [SPREAD_BITS-1:0] spread;
    logic [SPREAD_BITS:0] reach;
    logic [SPREAD_BITS+2:0] step;
  } segment_t;
endpackage
