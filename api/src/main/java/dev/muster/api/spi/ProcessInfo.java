package dev.muster.api.spi;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.StringJoiner;

/** What is known of a process, thread or container. Immutable; what is unknown is empty. */
public final class ProcessInfo {
  private final Builder values;

  private ProcessInfo(Builder values) {
    this.values = values;
  }

  /** Describes the thing with this id, such as a pid, and this command line or name. */
  public static Builder builder(String id, String command) {
    return new Builder(id, command);
  }

  /** Its id, such as a pid. */
  public String id() {
    return values.id;
  }

  /** Its command line or name. Only administrators see more than the first word. */
  public String command() {
    return values.command;
  }

  /** Its parent's id. */
  public String parentId() {
    return values.parentId;
  }

  /** Its state, such as {@code D (disk sleep)}. */
  public String state() {
    return values.state;
  }

  /** Where it is blocked, such as {@code pipe_read}. */
  public String waitChannel() {
    return values.waitChannel;
  }

  /** Whether it is writing a core dump, which earns it a grace period before SIGKILL. */
  public boolean dumpingCore() {
    return values.dumpingCore;
  }

  /** Further lines of evidence, such as open descriptors or stack frames. */
  public List<String> details() {
    return values.details;
  }

  /** For example {@code 3141 cat (S (sleeping), blocked in pipe_read)}. */
  @Override
  public String toString() {
    StringJoiner notes = new StringJoiner(", ", " (", ")").setEmptyValue("");
    if (!state().isEmpty()) {
      notes.add(state());
    }
    if (!waitChannel().isEmpty()) {
      notes.add("blocked in " + waitChannel());
    }
    if (dumpingCore()) {
      notes.add("dumping core");
    }
    return id() + " " + command() + notes;
  }

  /** Collects what is known. */
  public static final class Builder {
    private final String id;
    private final String command;
    private String parentId = "";
    private String state = "";
    private String waitChannel = "";
    private boolean dumpingCore;
    private List<String> details = List.of();

    private Builder(String id, String command) {
      this.id = requireNonNull(id);
      this.command = requireNonNull(command);
    }

    /** Its parent's id. */
    public Builder parentId(String parentId) {
      this.parentId = requireNonNull(parentId);
      return this;
    }

    /** Its state. */
    public Builder state(String state) {
      this.state = requireNonNull(state);
      return this;
    }

    /** Where it is blocked. */
    public Builder waitChannel(String waitChannel) {
      this.waitChannel = requireNonNull(waitChannel);
      return this;
    }

    /** Whether it is writing a core dump. */
    public Builder dumpingCore(boolean dumpingCore) {
      this.dumpingCore = dumpingCore;
      return this;
    }

    /** Further lines of evidence. */
    public Builder details(List<String> details) {
      this.details = List.copyOf(details);
      return this;
    }

    /** The description. */
    public ProcessInfo build() {
      return new ProcessInfo(
          new Builder(id, command)
              .parentId(parentId)
              .state(state)
              .waitChannel(waitChannel)
              .dumpingCore(dumpingCore)
              .details(details));
    }
  }
}
