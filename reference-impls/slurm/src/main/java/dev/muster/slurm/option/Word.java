package dev.muster.slurm.option;

import java.util.List;

/**
 * One argument.
 *
 * @param place where it was written, as the start of a message: {@code "job.sh:3: "}, or nothing
 *     for the command line
 */
public record Word(String text, String place) {
  /** Arguments from the command line. */
  public static List<Word> of(List<String> arguments) {
    return arguments.stream().map(argument -> new Word(argument, "")).toList();
  }

  /** An error that points at this word's place. */
  public IllegalArgumentException error(String message) {
    return new IllegalArgumentException(place + message);
  }
}
