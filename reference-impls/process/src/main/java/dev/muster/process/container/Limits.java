package dev.muster.process.container;

/** Which limits a tracker is to enforce, where the kernel lets it. */
public record Limits(boolean cpus, boolean memory) {
  boolean includes(CgroupController controller) {
    return controller == CgroupController.CPU ? cpus : memory;
  }
}
