// A Video4Linux camera for LD_PRELOAD. It answers on any device, plays the 16-bit frames in the file that
// FAKE_CAMERA names at 25 a second, loses the frame numbered LOST, and is then unplugged.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 128, HEIGHT = 96, BYTES = 2 * WIDTH * HEIGHT, BUFFERS = 4, LOST = 6, INTERVAL_US = 40000 };

static int camera = -1, sequence;
static char *buffers[BUFFERS];
static FILE *frames;
static long long started_us;

static int refuse(int error) {
  errno = error;
  return -1;
}

static int dequeue(struct v4l2_buffer *buffer) {
  do {
    usleep(INTERVAL_US);
    buffer->index = sequence % BUFFERS;
    if (fread(buffers[buffer->index], BYTES, 1, frames) != 1) return refuse(ENODEV);
  } while (sequence++ == LOST);
  long long stamp = started_us + (long long)sequence * INTERVAL_US;
  buffer->timestamp = (struct timeval){stamp / 1000000, stamp % 1000000};
  buffer->bytesused = BYTES;
  return 0;
}

int ioctl(int fd, unsigned long wide_request, ...) {
  va_list arguments;
  va_start(arguments, wide_request);
  void *argument = va_arg(arguments, void *);
  va_end(arguments);
  unsigned request = wide_request;
  if (_IOC_TYPE(request) != 'V')
    return ((int (*)(int, unsigned long, ...))dlsym(RTLD_NEXT, "ioctl"))(fd, wide_request, argument);
  struct timespec now;
  switch (request) {
    case VIDIOC_QUERYCAP:
      camera = fd;
      ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
      ((struct v4l2_format *)argument)->fmt.pix =
          (struct v4l2_pix_format){WIDTH, HEIGHT, V4L2_PIX_FMT_Y16, V4L2_FIELD_NONE, 2 * WIDTH, BYTES};
      return 0;
    case VIDIOC_G_PARM:
      ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, 25};
      return 0;
    case VIDIOC_REQBUFS:
      ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
      return 0;
    case VIDIOC_QUERYBUF:
      ((struct v4l2_buffer *)argument)->length = BYTES;
      ((struct v4l2_buffer *)argument)->m.offset = ((struct v4l2_buffer *)argument)->index;
      return 0;
    case VIDIOC_STREAMON:
      clock_gettime(CLOCK_REALTIME, &now);
      started_us = now.tv_sec * 1000000LL + now.tv_nsec / 1000;
      frames = fopen(getenv("FAKE_CAMERA"), "rb");
      return 0;
    case VIDIOC_DQBUF:
      return dequeue(argument);
    case VIDIOC_G_INPUT:
      *(int *)argument = 0;
      return 0;
    case VIDIOC_S_INPUT:
    case VIDIOC_ENUMINPUT:
    case VIDIOC_QBUF:
    case VIDIOC_STREAMOFF:
      return 0;
    default:
      return refuse(ENOTTY);
  }
}

void *mmap64(void *address, size_t length, int protection, int flags, int fd, off64_t offset) {
  void *(*real)(void *, size_t, int, int, int, off64_t) = dlsym(RTLD_NEXT, "mmap64");
  if (fd < 0 || fd != camera) return real(address, length, protection, flags, fd, offset);
  return buffers[offset] = real(NULL, length, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
