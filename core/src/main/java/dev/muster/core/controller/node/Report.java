package dev.muster.core.controller.node;

import dev.muster.core.shared.protocol.Condition;

/**
 * What a heartbeat of the registered agent tells the node's machine.
 *
 * @param expectedBoot whether it shows a new boot, and one was asked for
 * @param fresh whether the agent owes no proof that its heartbeats are recent
 * @param pulseSeen the last pulse that the agent has had, or 0 for none
 * @param lastPulseWithChange the last pulse that was sent to it with a change, or 0 for none
 */
record Report(
    Sender sender,
    boolean expectedBoot,
    boolean fresh,
    Condition condition,
    boolean storeFails,
    long pulseSeen,
    long lastPulseWithChange) {}
