package dev.muster.spi.proctrack;

import dev.muster.api.Redirect;
import dev.muster.api.spi.StepContext;
import java.util.List;
import java.util.Map;

/** The tasks to start. Only Muster implements it, so methods may be added. */
public interface StartRequest {
  /** The step: its program, directory, attributes and granted resources, and its job and node. */
  StepContext step();

  /** The tasks on this node, by ascending rank. None for the extern step. */
  List<Task> tasks();

  /** Where to report what the tasks do. */
  TaskListener listener();

  /** What differs from task to task. Only Muster implements it, so methods may be added. */
  interface Task {
    /** Its rank in the step. */
    int rank();

    /** Its variables. The agent's own lie beneath them if the step's spec inherits. */
    Map<String, String> environment();

    /** Its standard input. A stream is fed through {@link Container#write}. */
    Redirect input();

    /**
     * Its standard output. A stream goes to {@link TaskListener#output}. {@link Redirect#file} says
     * what to do before a file is emptied.
     */
    Redirect output();

    /** Its standard error. Equal files, of any tasks in a request, are opened once and shared. */
    Redirect error();
  }
}
