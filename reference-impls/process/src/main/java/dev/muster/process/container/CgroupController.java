package dev.muster.process.container;

/** The kernel's controllers that enforce a limit. */
enum CgroupController {
  CPU("cpu", "CPU limits"),
  MEMORY("memory", "Memory limits");

  final String kernelName;

  /** Names the limit that the controller enforces, for the start of a sentence. */
  final String limits;

  CgroupController(String kernelName, String limits) {
    this.kernelName = kernelName;
    this.limits = limits;
  }
}
