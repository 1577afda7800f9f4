package dev.muster.cli.daemon;

import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A daemon's log: standard error, with times. */
final class DaemonLog {
  private DaemonLog() {}

  /** Must come before anything else that logs. Properties that the operator has set stand. */
  static Logger start(String name) {
    Map.of(
            "showDateTime",
            String.valueOf(System.getenv("JOURNAL_STREAM") == null),
            "dateTimeFormat",
            "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
            "log.dev.muster.core.controller.node.NodeLifecycle",
            "info",
            "log.dev.muster.jdbc",
            "info",
            "log.dev.muster.process.launch.Caveats",
            "debug",
            "log." + name,
            "info")
        .forEach(
            (key, value) ->
                System.getProperties().putIfAbsent("org.slf4j.simpleLogger." + key, value));
    return LoggerFactory.getLogger(name);
  }
}
