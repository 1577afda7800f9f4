package dev.muster.core.agent.work;

import java.util.regex.Pattern;

/** Recognises a start that failed for want of descriptors, processes or memory. */
final class Shortage {
  /** EMFILE, ENFILE, EAGAIN and ENOMEM, which the JDK reports only in the C library's words. */
  private static final Pattern WORDS =
      Pattern.compile(
          "Too many open files|Resource temporarily unavailable|Cannot allocate memory"
              + "|unable to create native thread");

  private Shortage() {}

  static boolean isCauseOf(String error) {
    return WORDS.matcher(error).find();
  }
}
