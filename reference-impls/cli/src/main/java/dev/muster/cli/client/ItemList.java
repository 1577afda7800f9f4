package dev.muster.cli.client;

import dev.muster.slurm.text.TextFiles;
import java.nio.file.Path;
import java.util.List;

/** The file of {@code submit --each}: one job for each line that is not blank. */
final class ItemList {
  private static final int MAX_MIB = 64;

  private ItemList() {}

  static List<String> read(Path file) {
    String text = TextFiles.read(file, file.toString(), MAX_MIB);
    if (text.indexOf('\0') >= 0) {
      throw new IllegalArgumentException(file + " is not text: it has a NUL character");
    }
    List<String> items = text.lines().filter(line -> !line.isBlank()).toList();
    if (items.isEmpty()) {
      throw new IllegalArgumentException(file + " has no lines");
    }
    return items;
  }
}
