package dev.muster.slurm.text;

import dev.muster.api.OsText;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HexFormat;

/**
 * Converts between paths and {@link OsText}. {@code Path.of(String)} and {@code Path.toString()}
 * lose what the locale cannot spell, but a file URI carries a path's bytes as they are.
 */
public final class OsPaths {
  private OsPaths() {}

  /** The path that this text names, seen from {@code directory}. */
  public static Path resolve(Path directory, String text) {
    return OsText.path(text.startsWith("/") ? text : text(directory) + "/" + text);
  }

  /** The absolute form of a path. */
  public static String text(Path path) {
    String plain = path.toAbsolutePath().toString();
    if (isPlain(plain)) {
      return plain; // Making a URI asks the file system.
    }
    String uri = path.toUri().getRawPath();
    int end = uri.length() > 1 && uri.endsWith("/") ? uri.length() - 1 : uri.length();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    int i = 0;
    while (i < end) {
      boolean escaped = uri.charAt(i) == '%';
      bytes.write(escaped ? HexFormat.fromHexDigits(uri, i + 1, i + 3) : uri.charAt(i));
      i += escaped ? 3 : 1;
    }
    return OsText.decode(bytes.toByteArray());
  }

  private static boolean isPlain(String path) {
    for (int i = 0; i < path.length(); i++) {
      if (path.charAt(i) >= 0x80 || path.charAt(i) == '?') {
        return false;
      }
    }
    return true;
  }

  /** Why a file operation failed, without the file's name. */
  public static String cause(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "no such file or directory";
    }
    if (failure instanceof AccessDeniedException) {
      return "permission denied";
    }
    String reason = failure instanceof FileSystemException e ? e.getReason() : failure.getMessage();
    return reason == null ? failure.toString() : reason;
  }
}
