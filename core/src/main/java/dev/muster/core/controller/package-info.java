/** The controller's edges: requests from clients, and packets from agents. */
package dev.muster.core.controller;
