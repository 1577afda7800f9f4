/** The controller's nodes: their phases, holds and shares, and its conversation with each agent. */
package dev.muster.core.controller.node;
