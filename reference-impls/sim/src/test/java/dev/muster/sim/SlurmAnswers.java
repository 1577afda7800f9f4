package dev.muster.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;
import java.util.stream.Stream;

/** Reads the tables of what real Slurm did. */
final class SlurmAnswers {
  private SlurmAnswers() {}

  static Stream<List<String>> rows(String table) throws IOException {
    try (BufferedReader reader =
        new BufferedReader(
            new InputStreamReader(
                SlurmAnswers.class.getResourceAsStream("/slurm-answers/" + table), UTF_8))) {
      return reader
          .lines()
          .filter(line -> !line.startsWith("#"))
          .map(line -> List.of(line.split("\t", -1)))
          .toList()
          .stream();
    }
  }
}
