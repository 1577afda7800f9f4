package dev.muster.core.controller.queue;

import dev.muster.api.Wait;

/**
 * Why a job does not start.
 *
 * @param until the moment at which it goes away by itself, or 0
 */
public record Obstacle(Wait.Kind kind, String detail, String outcome, long until) {
  public Obstacle(Wait.Kind kind, String detail, String outcome) {
    this(kind, detail, outcome, 0);
  }
}
