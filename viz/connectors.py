"""Shortening the edges of values that are captured inside nested regions.

Graphviz leads an edge around every cluster on its way, so a few such edges hide the picture. As on
a circuit diagram, the edge stops at the first frame, and the name is repeated beside its user.
"""

import dataclasses

from viz.picture import Edge, Frame, Node, Picture


def with_connectors(picture: Picture) -> Picture:
    entries = [(edge, _entry(picture, edge)) for edge in picture.edges]
    deep = {entry for edge, entry in entries if len(_owners(picture.nodes[edge.target])) > 1}
    result = dataclasses.replace(picture, nodes=dict(picture.nodes), edges=[])
    for edge, entry in entries:
        if entry is None or entry not in deep:
            result.edges.append(edge)
            continue
        user = picture.nodes[edge.target]
        key = f"connector{len(result.nodes)}"
        result.add(Node(key, edge.value, "connector", frames=user.frames))
        result.edges.append(edge._replace(source=key))
        heads = [f.key for f in _owners(user) if f.key in picture.nodes and f.key != user.key]
        result.edges += [Edge(head, key, "order") for head in heads[-1:]]
    result.edges += dict.fromkeys(entry for _, entry in entries if entry and entry in deep)
    return result


def _entry(picture: Picture, edge: Edge) -> Edge | None:
    """For a captured value, an edge to the first op with regions that it enters."""
    if edge.flow != "capture" or not edge.value:
        return None
    owner = next((frame for frame in picture.frames_entered(edge) if frame.kind == "owner"), None)
    if owner is None or owner.key not in picture.nodes:  # its head may be cropped away
        return None
    return Edge(edge.source, owner.key, "capture", ends_at=owner)


def _owners(node: Node) -> list[Frame]:
    return [frame for frame in node.frames if frame.kind == "owner"]
