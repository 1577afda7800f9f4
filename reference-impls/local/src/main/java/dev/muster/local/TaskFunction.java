package dev.muster.local;

/**
 * A task written in Java.
 *
 * <p><b>Threading.</b> Called on a pooled thread, once for each task, for many at once; it may
 * block. An interrupt means that the task is being killed. A function that ignores it keeps its
 * CPUs, and is in time declared unkillable. <b>Failure.</b> Whatever it throws fails the task with
 * exit code 1, and becomes the reason.
 */
@FunctionalInterface
public interface TaskFunction {
  /** Does the task's work. The result is its standard output. */
  byte[] call(FunctionCall call) throws Exception;
}
