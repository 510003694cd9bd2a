"""The first things that people type."""


def test_each_way_of_asking_for_help_lists_the_commands(home):
    listing = home.gpudiff("--help")
    assert "doctor" in listing and home.gpudiff("help") == home.gpudiff(status=2) == listing
    assert "--rtol" in home.gpudiff("help", "compare")
    assert "Did you mean install?" in home.gpudiff("instal", status=2)
