from handmade import linear_model, table_reducer, two_round_model


def figures(model):
    return {stage.name: (stage.output, stage.parameters, stage.macs) for stage in model.costs()}


def test_hops_are_charged_for_every_window_before_pooling():
    assert figures(linear_model()) == {
        "hop 1": ((6, 8, 6), 27 * 6 + 6, 12 * 16 * 27 * 6),
        "hop 2": ((6, 8, 4), 6 * 4 + 4, 6 * 8 * 6 * 4),
        "hop 3": ((3, 4, 5), 36 * 5 + 5, 3 * 4 * 36 * 5),
        "linear": ((3,), 56 * 3 + 3, 56 * 3),
    }


def test_channel_wise_hops_hog_and_both_rounds_are_counted():
    assert figures(two_round_model()) == {
        "hop 1": ((6, 6, 3), 25 * 3 + 3, 12 * 12 * 25 * 3),
        "hop 2": ((2, 2, 4), 25 * 4 + 4, 2 * 2 * 25 * 4),
        "HOG": ((36,), 0, 16 * 16 * 3 + 4 * 36),
        "round 1 LNT 1": ((2,), 5 * 2 + 2 + 2, 5 * 2),
        "round 1 LNT 2": ((3,), 2 * 3 + 3, 2 * 3),
        "round 1 trees": ((3,), 3 * (3 * 2**1 - 2), 3 * 2),
        "round 2 trees": ((3,), 3 * (3 * 2**1 - 2), 3 * 2),
    }


def test_a_reducer_has_an_encoder_and_a_decoder():
    assert figures(table_reducer()) == {"encoder": ((2,), 14, 12), "decoder": ((6,), 18, 12)}
