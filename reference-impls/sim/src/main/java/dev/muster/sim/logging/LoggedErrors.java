package dev.muster.sim.logging;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPMDCAdapter;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/**
 * Collects what is logged as an error on this thread: that is how a loop reports its own bugs. It
 * is in force only where the system property {@code slf4j.provider} or a service file names it.
 */
public final class LoggedErrors implements SLF4JServiceProvider {
  private static final ThreadLocal<List<String>> ERRORS = ThreadLocal.withInitial(ArrayList::new);

  private static final ThreadLocal<@Nullable List<String>> WARNINGS = new ThreadLocal<>();

  /** SLF4J makes the instance. */
  public LoggedErrors() {}

  /** The errors since the last call. */
  public static List<String> take() {
    List<String> errors = ERRORS.get();
    ERRORS.remove();
    return errors;
  }

  /** Runs an action, and returns the warnings that it has logged on this thread. */
  public static List<String> warningsOf(Runnable action) {
    List<String> warnings = new ArrayList<>();
    WARNINGS.set(warnings);
    try {
      action.run();
    } finally {
      WARNINGS.remove();
    }
    return warnings;
  }

  @Override
  public ILoggerFactory getLoggerFactory() {
    return name -> new Collector();
  }

  @Override
  public IMarkerFactory getMarkerFactory() {
    return new BasicMarkerFactory();
  }

  @Override
  public MDCAdapter getMDCAdapter() {
    return new NOPMDCAdapter();
  }

  @Override
  public String getRequestedApiVersion() {
    return "2.0.99";
  }

  @Override
  public void initialize() {}

  private static final class Collector extends LegacyAbstractLogger {
    private static final long serialVersionUID = 1;

    @Override
    public boolean isTraceEnabled() {
      return false;
    }

    @Override
    public boolean isDebugEnabled() {
      return false;
    }

    @Override
    public boolean isInfoEnabled() {
      return false;
    }

    @Override
    public boolean isWarnEnabled() {
      return WARNINGS.get() != null;
    }

    @Override
    public boolean isErrorEnabled() {
      return true;
    }

    @Override
    protected @Nullable String getFullyQualifiedCallerName() {
      return null;
    }

    @Override
    protected void handleNormalizedLoggingCall(
        Level level,
        @Nullable Marker marker,
        String pattern,
        Object @Nullable [] arguments,
        @Nullable Throwable thrown) {
      String cause =
          thrown == null
              ? ""
              : ": " + thrown + " at " + Arrays.stream(thrown.getStackTrace()).limit(8).toList();
      List<String> log = level == Level.WARN ? requireNonNull(WARNINGS.get()) : ERRORS.get();
      log.add(MessageFormatter.basicArrayFormat(pattern, arguments) + cause);
    }
  }
}
