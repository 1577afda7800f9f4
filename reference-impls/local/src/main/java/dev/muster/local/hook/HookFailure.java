package dev.muster.local.hook;

/** Why a hook's scripts did not all succeed. The message becomes a node's drain reason. */
final class HookFailure extends RuntimeException {
  private static final long serialVersionUID = 1;

  HookFailure(String message) {
    super(message);
  }
}
