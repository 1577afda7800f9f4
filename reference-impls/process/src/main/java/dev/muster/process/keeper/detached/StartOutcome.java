package dev.muster.process.keeper.detached;

import dev.muster.spi.proctrack.StartException;
import java.util.List;

/** How a start ended. The protocol has the position, so new ones go last. */
enum StartOutcome {
  STARTED,
  NOT_FOUND,
  JOB_FAULT,
  NODE_FAULT;

  private static final List<StartOutcome> ALL = List.of(values());
  private static final int NOT_FOUND_CODE = 127;

  static StartOutcome of(RuntimeException failure) {
    if (failure instanceof StartException refusal && !refusal.isNodeFault()) {
      return refusal.exitStatus().code() == NOT_FOUND_CODE ? NOT_FOUND : JOB_FAULT;
    }
    return NODE_FAULT;
  }

  static StartOutcome read(Frame frame) {
    return ALL.get(frame.getInt());
  }

  int code() {
    return ALL.indexOf(this);
  }
}
